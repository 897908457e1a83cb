"""Start-up, the compile cache, the demo, and the gain from a second core. Each time is a fresh process."""

import os
import subprocess
import sys
import tempfile
import time

from harness import show

IMPORTS = "import bayes_ordmix as bo, bayes_ordmix.api.fit, bayes_ordmix.simulate, nutpie"
FIT = """
import time
data = bo.simulate.ordinal_mixture({size}, random_seed=0).data; start = time.perf_counter()
model = bo.LatentGMM(data, {components}, correlations="equal", variances="equal", response_style=False)
fit = model.fit({options}, random_seed=0, progressbar=False)
fitted = time.perf_counter(); fit.loo(); print(fitted - start, time.perf_counter() - start)
"""


SMALL = {"size": "200, 4", "components": 2, "options": "draws=20, tune=20"}


def seconds(cache, **fields):
    """Return the wall time of a fit, and of the fit with its LOO, beyond imports."""
    command = [sys.executable, "-W", "ignore", "-c", IMPORTS + FIT.format(**fields)]
    printed = subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    return tuple(map(float, printed.split()))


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
with tempfile.TemporaryDirectory() as cache:
    show(demo_cold=demo(cache), demo_warm=demo(cache))
