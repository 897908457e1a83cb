"""Time what a user runs on the real files, with all cores.

python benchmarks/default_analysis.py command FOLDER [--only NAME ...] [--out DIR] [OPTIONS OF FIT]
uv run --group peers python benchmarks/default_analysis.py search FOLDER [--only NAME ...]

`command` runs ``bayes-ordmix fit FILE --out DIR``. `search` sets `select` by Laplace beside StepMix's K=1..7,
whose sizes are spread over the cores.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from harness import PANELS, TWO_WAY, real_data, show, timed
from joblib import Parallel, delayed
from scipy.stats import gmean

import bayes_ordmix as bo

NO_PEER = ("byar", "phq9_survey")  # mixed items, and a survey design


def command(folder, name, out, further):
    file, options = (TWO_WAY | PANELS)[name]
    flags = [
        f"--{option.replace('_', '-')}" + ("" if value is True else f"={','.join(map(str, np.ravel(value)))}")
        for option, value in (options | {"items": real_data(folder, name).items}).items()
    ]
    call = [sys.executable, "-m", "bayes_ordmix", "fit", folder / file, "--out", out / name, *flags, *further]
    with timed() as spent:
        printed = subprocess.check_output(call, stderr=subprocess.STDOUT)
    (out / f"{name}.txt").write_bytes(printed)
    fit = bo.load(out / name / "fit.nc")
    sizes = {"variables": len(fit.data.variables), "classes": fit.n_components, "groups": fit.n_groups}
    show(data=name, wall_s=spent["wall_s"], **sizes, method=fit.diagnostics.method, converged=fit.converged)


def step_mix(answers, n_components):
    from stepmix import StepMix

    kind = "categorical_nan" if np.isnan(answers).any() else "categorical"
    with warnings.catch_warnings(action="ignore"):
        StepMix(n_components, measurement=kind, n_init=10, random_state=0, progress_bar=0).fit(answers)


def search(folder, name, pool):
    data = real_data(folder, name)
    answers = np.where(data.codes < 0, np.nan, data.codes).repeat(data.counts, axis=0)
    with timed() as ours:
        bo.select(data, method="laplace", random_seed=0, progressbar=False)
    if name in NO_PEER:
        return show(data=name, ours_s=ours["wall_s"])
    with timed() as theirs:
        pool(delayed(step_mix)(answers, size) for size in range(7, 0, -1))
    show(data=name, ours_s=ours["wall_s"], stepmix_s=theirs["wall_s"])
    return theirs["wall_s"] / ours["wall_s"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("command", "search"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=TWO_WAY | PANELS)
    parser.add_argument("--out", type=Path, help="where to keep the results")
    given, further = parser.parse_known_args()
    warnings.simplefilter("ignore")
    if given.task == "command":
        with tempfile.TemporaryDirectory() as scratch:
            (given.out or Path(scratch)).mkdir(exist_ok=True)
            for name in given.only or TWO_WAY | PANELS:
                command(given.folder, name, given.out or Path(scratch), further)
    else:
        with Parallel(-1, batch_size=1) as pool:
            pool(delayed(step_mix)(np.eye(4), 1) for _ in range(8))  # imports are not counted
            bo.select(real_data(given.folder, "science"), method="laplace", progressbar=False)
            ratios = [search(given.folder, name, pool) for name in given.only or TWO_WAY]
            show(geometric_mean_ratio=float(gmean(list(filter(None, ratios)))))
