"""Start-up, the compile cache, the demo, and the gain from a second core. Each time is a fresh process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import show

import bayes_ordmix

IMPORTS = "import bayes_ordmix as bo, bayes_ordmix.api.fit, bayes_ordmix.simulate, nutpie"
FIT = """
import time
data = bo.simulate.ordinal_mixture({size}, random_seed=0).data; start = time.perf_counter()
model = bo.LatentGMM(data, {components}, correlations="equal", variances="equal")
fit = model.fit({options}, random_seed=0, progressbar=False)
fitted = time.perf_counter(); fit.loo(); print(fitted - start, time.perf_counter() - start)
"""


SMALL = {"size": "200, 4", "components": 2, "options": "draws=20, tune=20"}


def seconds(cache, folder=None, **fields):
    """Return the wall time of a fit, and of the fit with its LOO, beyond imports."""
    command = [sys.executable, "-W", "ignore", "-c", IMPORTS + FIT.format(**fields)]
    variable = "XDG_CACHE_HOME" if folder else "NUMBA_CACHE_DIR"
    printed = subprocess.check_output(command, cwd=folder, env=os.environ | {variable: cache})
    return tuple(map(float, printed.split()))


def copy_without_cache(folder):
    """Copy the package so that not even root can keep a cache in it: files take the folders' names."""
    source = Path(bayes_ordmix.__file__).parent
    copy = shutil.copytree(source, Path(folder, source.name), ignore=shutil.ignore_patterns("__pycache__"))
    for marker in copy.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()


def demo(cache):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "bayes_ordmix", "demo"],
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as cache:
    show(first_fit_ever=seconds(cache, **SMALL)[1])
    show(
        later_process_other_sizes=seconds(cache, size="300, 5, 4", components=3, options="draws=20, tune=20")[
            1
        ]
    )
    one, two = (seconds(cache, size="1000", components=3, options=f"cores={cores}") for cores in (1, 2))
    show(fit_on_one_core=one[0], fit_on_two=two[0], gain=one[0] / two[0], with_loo_on_two=two[1])
with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor() as pool:
    together = max(pool.map(lambda _: seconds(cache, **SMALL)[1], range(2)))
    show(two_processes_one_empty_cache=together, afterwards=seconds(cache, **SMALL)[1])
with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
    copy_without_cache(folder)
    show(read_only_first=seconds(cache, folder, **SMALL)[1], later=seconds(cache, folder, **SMALL)[1])
with tempfile.TemporaryDirectory() as cache:
    show(demo_cold=demo(cache), demo_warm=demo(cache))
