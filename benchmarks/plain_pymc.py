"""The pairwise model, with equal correlations and variances, in plain PyMC and PyTensor.

Run ``python benchmarks/plain_pymc.py`` for its least bulk ESS per CPU second under nutpie. It is given
what a careful user would give it: cross-tables, one CDF per grid point, no redundant parameter, and a
start at the mode. It is not calibrated, which costs it nothing.
"""

import argparse
import time

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from scipy.cluster.vq import kmeans2
from scipy.special import ndtri

import bayes_ordmix as bo
from bayes_ordmix.blocks import correlation_matrix


def normal_cdf(x):
    return 0.5 * pt.erfc(-x / np.sqrt(2))


def bivariate_cdf(h, k, rho):
    """Owen's (1956) formula."""
    root = pt.sqrt(1 - rho**2)
    owen = pt.owens_t(h, (k - rho * h) / (h * root)) + pt.owens_t(k, (h - rho * k) / (k * root))
    return 0.5 * (normal_cdf(h) + normal_cdf(k)) - owen - 0.5 * (h * k < 0)


def pairwise_log_likelihood(data, weights, means, covariances, thresholds):
    """For complete answers to items of equal length. One matrix for all classes is a correlation matrix."""
    size, (first, second) = int(data.n_categories[0]), np.tril_indices(data.n_items, -1)
    tables = np.zeros((len(first), size, size))
    np.add.at(tables, (np.arange(len(first)), data.codes[:, first], data.codes[:, second]), 1)
    edges, pairs = thresholds.reshape((data.n_items, -1)) - means[..., None], covariances[..., first, second]
    if covariances.ndim == 3:
        sds = pt.sqrt(covariances.diagonal(axis1=1, axis2=2))
        edges, pairs = edges / sds[..., None], pairs / (sds[:, first] * sds[:, second])
    grid = bivariate_cdf(edges[:, first, :, None], edges[:, second, None], pairs[..., None, None])
    margins = (weights[:, None, None] * normal_cdf(edges)).sum(axis=0)
    cdf = pt.zeros((len(first), size + 1, size + 1))[:, -1, -1].set(1.0)
    cdf = cdf[:, 1:-1, 1:-1].set((weights[:, None, None, None] * grid).sum(axis=0))
    cdf = cdf[:, 1:-1, -1].set(margins[first])[:, -1, 1:-1].set(margins[second])
    return (tables * pt.log(pt.maximum(pt.diff(pt.diff(cdf, axis=1), axis=2), 1e-300))).sum()


def build(data: bo.OrdinalData, n_components: int = 3) -> pm.Model:
    """Return the model, with initial values from k-means."""
    n_cuts = int(data.n_categories[0]) - 1
    centres = kmeans2((data.codes - data.codes.mean(axis=0)) / data.codes.std(axis=0), n_components, rng=0)[0]
    cuts = 1.3 * ndtri(np.clip((data.codes[..., None] <= np.arange(n_cuts)).mean(axis=0), 1e-3, 1 - 1e-3))
    with pm.Model() as model:
        weights = pm.Dirichlet("weights", np.full(n_components, 2.0))
        means = pm.ZeroSumNormal(
            "means", 1.5, shape=centres.T.shape, initval=(centres - centres.mean(axis=0)).T
        )
        correlations = correlation_matrix("root", data.n_items)  # plain PyTensor too
        ordered = pm.distributions.transforms.ordered
        thresholds = pm.Normal("thresholds", 0, 2, shape=cuts.shape, transform=ordered, initval=cuts)
        pm.Potential("likelihood", pairwise_log_likelihood(data, weights, means.T, correlations, thresholds))
    return model


def least_ess_per_cpu_second(
    data: bo.OrdinalData, n_components: int = 3, draws: int = 250, tune: int = 250, chains: int = 2
) -> float:
    """Time tuning and sampling on one core; compiling and finding the mode are left out."""
    model = build(data, n_components)
    mode = pm.find_MAP(model=model, progressbar=False, jitter=False, return_inferencedata=True).posterior
    start = {rv.name: mode[rv.name].values[0, 0] for rv in model.free_RVs}
    return ess_per_cpu_second(model, start, draws, tune, chains)


def ess_per_cpu_second(
    model: pm.Model, start: dict, draws: int = 250, tune: int = 250, chains: int = 2
) -> float:
    compiled = nutpie.compile_pymc_model(model, initial_points=start, jitter_rvs=set())
    began = time.process_time()
    trace = nutpie.sample(
        compiled, draws=draws, tune=tune, chains=chains, cores=1, seed=1, progress_bar=False
    )
    seconds = time.process_time() - began
    ess = az.ess(trace, var_names=list(start))
    return min(float(own.min()) for own in ess.data_vars.values()) / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=250, help="per chain, and as many tuning steps")
    draws = parser.parse_args().draws
    answers = bo.simulate.ordinal_mixture(1000, 10, 5, 3, random_seed=1).data
    print(f"Least bulk ESS per CPU second: {least_ess_per_cpu_second(answers, 3, draws, draws):.3g}")
