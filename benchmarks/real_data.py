"""Convergence, time and the accuracy of the mode on the real data sets.

python benchmarks/real_data.py FOLDER convergence|ep-mode [--only NAME ...]
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
from harness import real_data, show, timed
from scipy.special import logsumexp, ndtr, ndtri
from scipy.stats import qmc

import bayes_ordmix as bo
from bayes_ordmix.core.standard import Standard

QUIET = {"random_seed": 0, "progressbar": False}
FREE = {"correlations": "varying", "variances": "varying", "response_style": False}
MODELS = {  # name: data set, components, ranks
    "phq9-2": ("phq9", 2, None),
    "phq9-3": ("phq9", 3, None),
    "bfi-2": ("bfi", 2, None),
    "bfi-3": ("bfi", 3, None),
    "biopsy-2": ("biopsy", 2, None),
    "biopsy-3": ("biopsy", 3, None),
    "two_waves-2": ("two_waves", 2, (1, 1)),
    "gss_panel-3": ("gss_panel", 3, (2, 1)),
}


def build(data, n_components, ranks):
    if ranks is None:
        return bo.LatentGMM(data, n_components, **FREE)
    return bo.ThreeWayGMM(data, n_components, item_rank=ranks[0], occasion_rank=ranks[1], **FREE)


def convergence(arguments):
    for name in arguments.only or MODELS:
        source, *shape = MODELS[name]
        model = build(real_data(arguments.folder, source, arguments.complete), *shape)
        with timed() as spent:
            found = model.fit(arguments.method or "nuts", **QUIET).diagnostics
        checks = {"r_hat": found.r_hat, "ess": found.ess_bulk, "divergences": found.divergences}
        show(model=name, persons=model.data.n_persons, converged=not found.problems, **checks, **spent)


def plain_ghk(codes, edges, correlations, uniforms):
    """The textbook GHK simulator, sharing no code with the package's kernels."""
    size = codes.shape[1]
    matrix = np.eye(size)
    matrix[np.tril_indices(size, -1)] = correlations
    factor = np.linalg.cholesky(matrix + np.tril(matrix, -1).T)
    lower, upper = (
        edges[range(size), np.maximum(codes, 0)],
        edges[range(size), np.where(codes < 0, -1, codes + 1)],
    )
    draws, weights = np.zeros(uniforms.shape), 1.0
    for i in range(size):
        mean = np.tensordot(factor[i, :i], draws[:i], 1)
        low, high = (ndtr((bound[:, i, None] - mean) / factor[i, i]) for bound in (lower, upper))
        weights = weights * (high - low)
        draws[i] = ndtri(np.clip(low + uniforms[i] * (high - low), 1e-300, 1 - 1e-16))
    return np.log(weights.mean(axis=1) + 1e-300)


def ep_mode(arguments):
    """Take one Newton step from our mode with finite differences of plain GHK, in posterior SDs."""
    model = bo.LatentGMM(real_data(arguments.folder, "phq9"), 2, **FREE)
    location = model.fit("laplace", **QUIET)._outcome.location
    mode = replace(location.mode, free=location.mode.free + location.shift)
    sample, parameters, rng = model.patterns, mode.target.parameterization, np.random.default_rng(0)
    tiers = []
    for least, most, points in (
        (0, 3, 256),
        (3, 30, 2048),
        (30, np.inf, 32768),
    ):  # common patterns get more points
        rows = (sample.frequencies > least) & (sample.frequencies <= most)
        lattice = qmc.Sobol(9, seed=rng).random(points).T[:, None]
        tiers.append((rows, np.abs(2 * ((lattice + rng.random((9, rows.sum(), 1))) % 1) - 1)))

    def accurate(free):
        at, total = Standard.of(parameters.forward(free)[0]), parameters.log_prior(free, False)[0]
        for rows, uniforms in tiers:
            boxes = [
                plain_ghk(sample.codes[rows], *own, uniforms)
                for own in zip(at.edges, at.correlations, strict=True)
            ]
            total += sample.frequencies[rows] @ logsumexp(np.transpose(boxes) + at.log_weights, axis=1)
        return total

    here = accurate(mode.free)
    step = mode.whitening @ [(accurate(mode.free + 1e-3 * axis) - here) / 1e-3 for axis in mode.whitening.T]
    shifts = np.abs(step) / np.linalg.norm(mode.whitening, axis=1)
    show(largest_shift_in_sds=shifts.max(), mean_shift=shifts.mean())


if __name__ == "__main__":
    checks = {"convergence": convergence, "ep-mode": ep_mode}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("check", choices=checks)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--method", choices=["nuts", "laplace"])
    parser.add_argument("--complete", action="store_true", help="convergence: persons with every answer only")
    warnings.simplefilter("ignore", bo.ConvergenceWarning)
    parsed = parser.parse_args()
    checks[parsed.check](parsed)
