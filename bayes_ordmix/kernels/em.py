"""EM steps for a Gaussian mixture, with missing values.

Rows are handled a block of lanes at a time, in exponential-family form: a component's log density is linear
in the features (1, x, chosen products of x), and the M-step needs only the features' sums.
"""

import math

import numpy as np

from .em_gaps import Rows, condition, integrate_gaps, invert, sum_gaps
from .jit import allocating_helper, inlined, kernel
from .lanes import WIDTH, Lanes, add_to, load, maximum, splat, store, total
from .normal import LOG_ROOT_TWO_PI, exp, log

SPHERICAL, DIAGONAL, FULL = 0, 1, 2
_LEAST_WEIGHT = 1e-10  # a component below this has emptied


@allocating_helper
def _factorise(
    weights: np.ndarray,
    covariances: np.ndarray,
    floors: np.ndarray,
    precisions: np.ndarray,
    log_peaks: np.ndarray,
) -> bool:
    """Fill in each component's precision and log(weight × density at its mean).

    Weights and covariances are raised to their floors in place; the result says whether any had to be.
    ``covariances`` holds one matrix per component, or a single pooled one.
    """
    n_variables = len(floors)
    lifts = np.empty(n_variables)
    collapsed = False
    weight_sum = log_determinant = 0.0
    for k in range(len(weights)):
        if not weights[k] > _LEAST_WEIGHT:
            weights[k] = _LEAST_WEIGHT
            collapsed = True
        weight_sum += weights[k]
    for k in range(len(weights)):
        if k < len(covariances):
            for a in range(n_variables):
                for b in range(n_variables):
                    precisions[k, a, b] = covariances[k, a, b]
            log_determinant = invert(precisions[k], n_variables, floors, lifts)
            for a in range(n_variables):
                covariances[k, a, a] += lifts[a]
                collapsed |= lifts[a] != 0.0
        weights[k] /= weight_sum
        log_peaks[k] = math.log(weights[k]) - 0.5 * log_determinant - n_variables * LOG_ROOT_TWO_PI
    return collapsed


@allocating_helper
def _natural_parameters(
    pairs: np.ndarray, means: np.ndarray, precisions: np.ndarray, log_peaks: np.ndarray
) -> np.ndarray:
    """Each component's coefficients of the features."""
    n_components, n_variables = means.shape
    coefficients = np.empty((n_components, 1 + n_variables + len(pairs)))
    for k in range(n_components):
        matrix = k if len(precisions) > 1 else 0
        coefficients[k, 0] = log_peaks[k]
        for a in range(n_variables):
            slope = 0.0
            for b in range(n_variables):
                slope += precisions[matrix, a, b] * means[k, b]
            coefficients[k, 1 + a] = slope
            coefficients[k, 0] -= 0.5 * slope * means[k, a]
        for pair in range(len(pairs)):
            a, b = pairs[pair, 0], pairs[pair, 1]
            coefficients[k, 1 + n_variables + pair] = precisions[matrix, a, b] * (-0.5 if a == b else -1.0)
    return coefficients


@inlined
def _set_logits(
    blocks: np.ndarray,
    block: int,
    pairs: np.ndarray,
    coefficients: np.ndarray,
    features: np.ndarray,
    logits: np.ndarray,
) -> None:
    n_variables = blocks.shape[1]
    store(features, 0, 1.0)
    for a in range(n_variables):
        store(features, 1 + a, load(blocks, (block, a)))
    for pair in range(len(pairs)):
        product = load(blocks, (block, pairs[pair, 0])) * load(blocks, (block, pairs[pair, 1]))
        store(features, 1 + n_variables + pair, product)
    for k in range(len(logits)):
        logit = splat(0.0)
        for feature in range(len(features)):
            logit += coefficients[k, feature] * load(features, feature)
        store(logits, k, logit)


@inlined
def _share_out(mass: Lanes, logits: np.ndarray) -> Lanes:
    """Replace the logits by mass × responsibility, and return mass × their log-sum-exp."""
    highest, normaliser = splat(-1e300), splat(0.0)
    for k in range(len(logits)):
        highest = maximum(highest, load(logits, k))
    for k in range(len(logits)):
        store(logits, k, exp(load(logits, k) - highest))
        normaliser += load(logits, k)
    scale = mass / normaliser
    for k in range(len(logits)):
        store(logits, k, scale * load(logits, k))
    return mass * (highest + log(normaliser))


@allocating_helper
def _expect(
    rows: Rows,
    pairs: np.ndarray,
    coefficients: np.ndarray,
    precisions: np.ndarray,
    lanes: np.ndarray,
    sizes: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
    log_joint: np.ndarray,
) -> float:
    """The E-step: set the expected sufficient statistics, and return the log-likelihood."""
    (n_components, n_features), (n_matrices, n_variables, _) = coefficients.shape, precisions.shape
    blocks, masses, starts = rows.blocks, rows.masses, rows.gap_starts
    n_totals = n_components * n_features  # the features' sums take the first rows of `lanes`
    features, shares = lanes[n_totals : n_totals + n_features], lanes[n_totals + n_features :]
    spreads = np.empty((WIDTH, n_matrices, rows.most_gaps, rows.most_gaps))
    log_volumes, fills = np.empty((WIDTH, n_matrices)), np.empty((WIDTH, n_components, rows.most_gaps))
    for row in range(n_totals):
        store(lanes, row, 0.0)
    sums.fill(0.0)
    products.fill(0.0)

    log_likelihoods = splat(0.0)
    for block in range(len(blocks)):
        _set_logits(blocks, block, pairs, coefficients, features, shares)
        has_gaps = starts[block * WIDTH] < starts[(block + 1) * WIDTH]
        if has_gaps:
            condition(rows, block, precisions, spreads, log_volumes)
            integrate_gaps(rows, block, coefficients, precisions, spreads, log_volumes, fills, shares)
        if len(log_joint):
            for k in range(n_components):
                store(log_joint, (block, k), load(shares, k))
            continue
        log_likelihoods += _share_out(load(masses, block), shares)
        for k in range(n_components):
            share = load(shares, k)
            for feature in range(n_features):
                add_to(lanes, k * n_features + feature, share * load(features, feature))
        if has_gaps:
            sum_gaps(rows, block, spreads, fills, shares, sums, products)

    log_likelihood = total(log_likelihoods)
    for matrix in range(n_matrices):
        for a in range(n_variables):
            for b in range(a + 1):
                pooled = 0.0 if len(pairs) else rows.gram[a, b]
                log_likelihood -= precisions[matrix, a, b] * pooled * (0.5 if a == b else 1.0)
                products[matrix, a, b] += products[matrix, b, a] + pooled
    for k in range(n_components):
        sizes[k] = total(load(lanes, k * n_features))
        for a in range(n_variables):
            sums[k, a] += total(load(lanes, k * n_features + 1 + a))
        for pair in range(len(pairs)):
            feature = k * n_features + 1 + n_variables + pair
            products[k, pairs[pair, 0], pairs[pair, 1]] += total(load(lanes, feature))
    return log_likelihood


@allocating_helper
def _maximise(
    shape: int,
    sizes: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
) -> None:
    """The M-step of every family: scatter matrices, pooled or not, cut down to the family's shape.

    Only the lower triangles of ``products`` are read.
    """
    n_components, n_variables = means.shape
    pooled = len(covariances) == 1
    whole = 0.0
    for k in range(n_components):
        sizes[k] += 1e-100  # an empty component divides by this
        whole += sizes[k]
    for k in range(n_components):
        weights[k] = sizes[k] / whole
        for a in range(n_variables):
            means[k, a] = sums[k, a] / sizes[k]
            for b in range(a + 1):
                products[0 if pooled else k, a, b] -= means[k, a] * sums[k, b]
    for k in range(len(covariances)):
        scale = 1.0 / (whole if pooled else sizes[k])
        trace = 0.0
        for a in range(n_variables):
            trace += scale * products[k, a, a]
        for a in range(n_variables):
            for b in range(a):
                covariances[k, a, b] = covariances[k, b, a] = scale * products[k, a, b] * (shape == FULL)
            covariances[k, a, a] = trace / n_variables if shape == SPHERICAL else scale * products[k, a, a]


def lane_rows(n_components: int, n_variables: int, n_pairs: int) -> int:
    """The rows of lanes that `em_steps` works in."""
    return (n_components + 1) * (1 + n_variables + n_pairs) + n_components


@kernel
def em_steps(
    rows: Rows,
    shape: int,
    pairs: np.ndarray,
    floors: np.ndarray,
    lanes: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    n_steps: int,
    log_joint: np.ndarray,
) -> tuple[float, bool]:
    """Advance ``weights``, ``means`` and ``covariances`` in place by EM steps.

    Returns the log-likelihood before the last step, and whether the parameters it was taken at, or those
    returned, sit on a floor. With no steps, the parameters are only floored and evaluated.

    ``pairs`` lists the lower-triangle entries of the precision that differ between components. With none,
    the covariance is pooled and the quadratic term comes from the Gram matrix. If ``log_joint`` (block,
    component, lane) is not empty, it receives log(weight × density) and nothing is summed; it needs pairs.
    """
    n_components, n_variables = means.shape
    precisions = np.empty((len(covariances), n_variables, n_variables))
    products = np.empty((len(covariances), n_variables, n_variables))
    log_peaks, sizes = np.empty(n_components), np.empty(n_components)
    sums = np.empty((n_components, n_variables))
    log_likelihood, was_collapsed = 0.0, False
    step = 0
    while True:
        collapsed = _factorise(weights, covariances, floors, precisions, log_peaks)
        if step == n_steps > 0:
            return log_likelihood, collapsed or was_collapsed
        coefficients = _natural_parameters(pairs, means, precisions, log_peaks)
        log_likelihood = _expect(
            rows, pairs, coefficients, precisions, lanes, sizes, sums, products, log_joint
        )
        if n_steps == 0:
            return log_likelihood, collapsed
        _maximise(shape, sizes, sums, products, weights, means, covariances)
        was_collapsed = collapsed
        step += 1
