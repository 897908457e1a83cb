"""Time the likelihood kernels beside plain PyTensor and SciPy, at p=10, c=5, K=3.

Run ``python benchmarks/kernels.py``. Times are the best of five runs on one core, without compiling.
"""

import argparse
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import plain_pymc
import pymc as pm
from pymc.blocking import DictToArrayBijection
from scipy.stats import multivariate_normal

import bayes_ordmix as bo
from bayes_ordmix.core.correlations import Dense, as_pairs
from bayes_ordmix.core.mixture import Mixture
from bayes_ordmix.engines import choose_engine
from bayes_ordmix.engines.boxes import box_log_probabilities
from bayes_ordmix.parallel import single_threaded_blas
from bayes_ordmix.progress import Progress
from bayes_ordmix.pymc.built_in import build
from bayes_ordmix.selection.location import locate_model

SCIPY_PATTERNS = 20


def microseconds(call: Callable[[], object]) -> float:
    call()
    timer = timeit.Timer(call)
    number = timer.autorange()[0]
    return 1e6 * min(timer.repeat(5, number)) / number


def gradient_time(model: pm.Model) -> float:
    function = model.logp_dlogp_function(ravel_inputs=True)
    function.set_extra_values({})
    return microseconds(
        partial(function._pytensor_function, DictToArrayBijection.map(model.initial_point()).data)
    )


def time_pairwise(sizes: list[int]) -> None:
    print("Pairwise log density with gradient (µs)")
    print("         N   plain  Target  ratio  pymc_model  ratio  calibrated")
    for n_persons in sizes:
        data = bo.simulate.ordinal_mixture(n_persons, 10, 5, 3, random_seed=1).data
        model = bo.LatentGMM(
            data, 3, correlations="equal", variances="equal", likelihood="pairwise", response_style=False
        )
        location = locate_model(model, np.random.default_rng(0), 1, Progress(False), 1)
        plain, graph = gradient_time(plain_pymc.build(data)), gradient_time(build(model, location))
        ours = microseconds(partial(location.mode.target, location.mode.free))
        calibrated = microseconds(partial(location.peak.target, location.peak.free))
        ratios = f"{ours:8.1f}{plain / ours:7.1f}{graph:12.1f}{plain / graph:7.1f}"
        print(f"{n_persons:10,}{plain:8.0f}{ratios}{calibrated:12.1f}")


def time_patterns() -> None:
    simulation = bo.simulate.ordinal_mixture(1000, 10, 5, 3, correlation=0.3, random_seed=1)
    truth, codes = simulation.truth, np.unique(simulation.data.codes, axis=0)
    gaussians = list(truth.thresholds), truth.means, truth.covariances
    edges = np.pad(truth.thresholds, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    model = bo.LatentGMM(simulation.data, 3, correlations="varying", response_style=False)
    fields = truth.weights, truth.means, np.sqrt(truth.covariances.diagonal(axis1=1, axis2=2))
    at = Mixture(
        model.structure.n_cuts, *fields, Dense(as_pairs(truth.covariances)), truth.thresholds.ravel()
    )
    at, likelihood = at.as_draw().at(0), choose_engine("full", model.patterns, model.structure, single=True)
    n_boxes = len(codes) * len(truth.weights)
    some, items = codes[:: len(codes) // SCIPY_PATTERNS], np.arange(len(edges))
    normal = multivariate_normal(truth.means[0], truth.covariances[0], seed=0)

    def by_scipy() -> np.ndarray:
        return np.log([normal.cdf(edges[items, row + 1], lower_limit=edges[items, row]) for row in some])

    reference = microseconds(by_scipy) / len(some)
    print(f"\nOne pattern's probability in one component (µs)\n{'SciPy':18}{reference:10.2f}")
    for name, call in (
        ("EP", partial(likelihood.terms, at)),
        ("EP with gradient", partial(likelihood.total, at)),
        ("corrected score", partial(likelihood.correction, at, 1)),
    ):
        ours = microseconds(call) / n_boxes
        print(f"{name:18}{ours:10.2f}  {reference / ours:,.0f} times faster")
    difference = np.median(np.abs(box_log_probabilities(some, *gaussians)[:, 0] - by_scipy()))
    print(f"Median difference of corrected log probabilities from SciPy's: {difference:.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--persons", type=int, nargs="+", default=[1000, 10_000, 100_000])
    with single_threaded_blas():
        time_pairwise(parser.parse_args().persons)
        time_patterns()
