"""The mixtures of Haslbeck, Vermunt and Waldorp's study of ordinal scales."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import helmert

from bayes_ordmix.errors import InputError
from bayes_ordmix.limits import MAX_COMPONENTS, MAX_VARIABLES
from bayes_ordmix.options import check_between, check_count
from bayes_ordmix.simulate.mixture import Mixture, falling_weights

# The variances in the study's archive, which differ from its text.
VARIANCE = 0.25
BIVARIATE_VARIANCE = 0.5
LOADINGS = (0.55, 0.85)
APPENDIX_C = ("means", "covariances", "one_item", "all_items")


def equal_kl_mixture(
    n_items: int = 10,
    n_components: int = 3,
    kl: float = 3.5,
    *,
    weights: ArrayLike | None = None,
    correlation: float = 0.0,
    factors: int = 0,
    design_seed: int = 0,
) -> Mixture:
    """A mixture in which every component has the same Kullback-Leibler divergence from every other.

    The means are the regular simplex nearest to uniform draws on (0, 1). Two items have fixed
    layouts, and four components on two items also differ in covariance.

    Parameters
    ----------
    n_items, n_components : int
        At most ``n_items + 1`` components, or four on two items.
    kl : float
        The divergence.
    weights : array_like, optional
        Relative class sizes; sorted, largest first. Equal by default.
    correlation : float
        Between every two items within a component or, if there are factors, between every two of those.
        The means move so that ``kl`` still holds.
    factors : int
        The number of traits within components. The items fall into that many runs of three or more,
        and each has a standardised loading between 0.55 and 0.85 on its run's trait.
    design_seed : int
        Chooses the orientation of the simplex, and the loadings.
    """
    check_count("n_items", n_items, 2, MAX_VARIABLES)
    check_count("n_components", n_components, 1, min(max(n_items + 1, 4), MAX_COMPONENTS))
    check_between("kl", kl, 0, np.inf)
    check_count("factors", factors, 0, n_items // 3)
    check_between("correlation", correlation, -1 / max((factors or n_items) - 1, 1), 1)
    check_count("design_seed", design_seed, 0, 2**32)
    if n_items == 2:
        means, covariances = _bivariate_layout(n_components, kl)
    else:
        rng = np.random.default_rng([design_seed, n_items, n_components])
        means = _nearest_simplex(rng.random((n_components, n_items)), edge=np.sqrt(2 * kl * VARIANCE))
        covariances = np.tile(VARIANCE * np.eye(n_items), (n_components, 1, 1))

    within = correlation + (1 - correlation) * np.eye(factors or n_items)
    traits = {}
    if factors:
        sizes = np.random.default_rng([design_seed, n_items]).uniform(*LOADINGS, (n_items, 1))
        loadings = sizes * np.eye(factors)[np.arange(n_items) * factors // n_items]
        traits = {"factor_loadings": np.sqrt(VARIANCE) * loadings, "factor_correlations": within}
        within = loadings @ within @ loadings.T + np.diag(1 - sizes[:, 0] ** 2)

    # A linear map of all components keeps their divergences.
    values, vectors = np.linalg.eigh(within)
    root, centre = vectors * np.sqrt(values) @ vectors.T, means.mean(axis=0)
    shares = falling_weights(weights, n_components)
    return Mixture(shares, centre + (means - centre) @ root, root @ covariances @ root, **traits)


def _nearest_simplex(points: np.ndarray, edge: float) -> np.ndarray:
    """Orthogonal Procrustes: turn a regular simplex towards the points."""
    centre = points.mean(axis=0)
    simplex = helmert(len(points)).T * edge / np.sqrt(2)
    left, _, right = np.linalg.svd(simplex.T @ (points - centre), full_matrices=False)
    return centre + simplex @ left @ right


def _bivariate_layout(n_components: int, kl: float) -> tuple[np.ndarray, np.ndarray]:
    variance = BIVARIATE_VARIANCE
    if n_components < 4:
        triangle = np.sqrt(kl * variance) / 2 * np.array([[-1, 1], [1, -1], [np.sqrt(3), np.sqrt(3)]])
        return triangle[:n_components], np.tile(variance * np.eye(2), (n_components, 1, 1))
    # The corners of a square, each stretched along its diagonal. Equal divergence across a
    # diagonal and along a side leaves (2 + kl) r² + kl r / 2 = kl / 2 for the correlation r.
    r = np.roots([2 + kl, kl / 2, -kl / 2]).max()
    corners = np.array([[-1, 1], [1, -1], [-1, -1], [1, 1]])
    covariances = variance * np.array([[[1, sign * r], [sign * r, 1]] for sign in corners.prod(axis=1)])
    return np.sqrt(kl * variance * (1 + r)) / 2 * corners, covariances


def appendix_c_mixture(name: str) -> Mixture:
    """One of the study's four two-component mixtures that share a divergence of 4 but not their difficulty.

    Parameters
    ----------
    name : {"means", "covariances", "one_item", "all_items"}
        Where the components differ. The first two have two items, the others ten.
    """
    if name not in APPENDIX_C:
        raise InputError(f"There is no mixture {name!r}. Choose from {', '.join(APPENDIX_C)}.")
    n_items = 2 if name in APPENDIX_C[:2] else 10
    means, covariances = np.zeros((2, n_items)), np.tile(np.eye(n_items), (2, 1, 1))
    if name == "means":
        means[0, 1] = means[1, 0] = 2
    elif name == "covariances":
        covariances[:, 0, 1] = covariances[:, 1, 0] = np.sqrt(2 / 3) * np.array([1, -1])
    elif name == "one_item":
        means[0, 0] = np.sqrt(8)
    else:
        means[0] = np.sqrt(8 / n_items)
    return Mixture(np.full(2, 0.5), means, covariances)
