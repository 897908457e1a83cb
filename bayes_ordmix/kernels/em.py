"""EM steps for a Gaussian mixture, with missing values.

Complete rows are handled a block of lanes at a time, in exponential-family form: a component's log density
is linear in the features (1, x, chosen products of x), and the M-step needs only the features' sums.
Incomplete rows are handled one by one, through the precision matrix.
"""

import math

import numpy as np

from .jit import helper, kernel
from .lanes import add_to, load, maximum, splat, store, total
from .normal import LOG_ROOT_TWO_PI, exp, log

SPHERICAL, DIAGONAL, FULL = 0, 1, 2
_LEAST_WEIGHT = 1e-10  # a component below this has emptied


@helper
def _invert(matrix: np.ndarray, size: int, floors: np.ndarray, lifts: np.ndarray) -> float:
    """Invert the leading block in place and return its log determinant.

    Each pivot is a conditional variance. One below its floor is raised to it, which is the same as adding
    ``lifts`` to the diagonal beforehand.
    """
    log_determinant = 0.0
    for j in range(size):
        pivot = matrix[j, j] if matrix[j, j] > floors[j] else floors[j]
        lifts[j] = pivot - matrix[j, j]
        log_determinant += math.log(pivot)
        reciprocal = 1.0 / pivot
        matrix[j, j] = 1.0
        for b in range(size):
            matrix[j, b] *= reciprocal
        for a in range(size):
            factor = matrix[a, j]
            if a != j and factor != 0.0:
                matrix[a, j] = 0.0
                for b in range(size):
                    matrix[a, b] -= factor * matrix[j, b]
    return log_determinant


@helper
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
            log_determinant = _invert(precisions[k], n_variables, floors, lifts)
            for a in range(n_variables):
                covariances[k, a, a] += lifts[a]
                collapsed |= lifts[a] != 0.0
        weights[k] /= weight_sum
        log_peaks[k] = math.log(weights[k]) - 0.5 * log_determinant - n_variables * LOG_ROOT_TWO_PI
    return collapsed


@helper
def _sum_features(
    blocks: np.ndarray, masses: np.ndarray, pairs: np.ndarray, coefficients: np.ndarray, lanes: np.ndarray
) -> float:
    """Leave the sums of mass × responsibility × feature in the first rows of ``lanes``."""
    n_components, n_features = coefficients.shape
    n_variables = blocks.shape[1]
    features = n_components * n_features  # where the scratch rows of `lanes` begin
    odds = features + n_features
    for row in range(features):
        store(lanes, row, 0.0)
    store(lanes, features, 1.0)
    log_likelihood = splat(0.0)
    for block in range(len(blocks)):
        for a in range(n_variables):
            store(lanes, features + 1 + a, load(blocks, (block, a)))
        for pair in range(len(pairs)):
            product = load(blocks, (block, pairs[pair, 0])) * load(blocks, (block, pairs[pair, 1]))
            store(lanes, features + 1 + n_variables + pair, product)
        highest = splat(-1e300)
        for k in range(n_components):
            logit = splat(0.0)
            for feature in range(n_features):
                logit += coefficients[k, feature] * load(lanes, features + feature)
            store(lanes, odds + k, logit)
            highest = maximum(highest, logit)
        normaliser = splat(0.0)
        for k in range(n_components):
            value = exp(load(lanes, odds + k) - highest)
            store(lanes, odds + k, value)
            normaliser += value
        mass = load(masses, block)
        log_likelihood += mass * (highest + log(normaliser))
        mass /= normaliser
        for k in range(n_components):
            share = mass * load(lanes, odds + k)
            for feature in range(n_features):
                add_to(lanes, k * n_features + feature, share * load(lanes, features + feature))
    return total(log_likelihood)


@helper
def _expect_complete(
    blocks: np.ndarray,
    masses: np.ndarray,
    gram: np.ndarray,
    pairs: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    log_peaks: np.ndarray,
    lanes: np.ndarray,
    sizes: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
) -> float:
    """Set the sufficient statistics to those of complete rows, and return their log-likelihood.

    ``pairs`` lists the products whose coefficients differ between components. With none, the covariance is
    pooled and the quadratic term comes from ``gram``, the rows' weighted sum of outer products.
    """
    n_components, n_variables = means.shape
    n_features = 1 + n_variables + len(pairs)
    coefficients = np.empty((n_components, n_features))
    for k in range(n_components):
        own = k if len(precisions) > 1 else 0
        coefficients[k, 0] = log_peaks[k]
        for a in range(n_variables):
            slope = 0.0
            for b in range(n_variables):
                slope += precisions[own, a, b] * means[k, b]
            coefficients[k, 1 + a] = slope
            coefficients[k, 0] -= 0.5 * slope * means[k, a]
        for pair in range(len(pairs)):
            a, b = pairs[pair, 0], pairs[pair, 1]
            coefficients[k, 1 + n_variables + pair] = precisions[own, a, b] * (-0.5 if a == b else -1.0)

    log_likelihood = _sum_features(blocks, masses, pairs, coefficients, lanes)

    for k in range(len(products)):
        for a in range(n_variables):
            for b in range(n_variables):
                products[k, a, b] = 0.0 if len(pairs) else gram[a, b]
                log_likelihood -= 0.5 * precisions[k, a, b] * products[k, a, b]
    for k in range(n_components):
        first = k * n_features
        sizes[k] = total(load(lanes, first))
        for a in range(n_variables):
            sums[k, a] = total(load(lanes, first + 1 + a))
        for pair in range(len(pairs)):
            a, b = pairs[pair, 0], pairs[pair, 1]
            products[k, a, b] = products[k, b, a] = total(load(lanes, first + 1 + n_variables + pair))
    return log_likelihood


@helper
def _expect_rows(
    rows: np.ndarray,
    masses: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    log_peaks: np.ndarray,
    sizes: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
    log_joint: np.ndarray,
) -> float:
    """Add the expected statistics of rows that may hold NaN, and return their log-likelihood.

    Given the observed values, the absent ones have as covariance the inverse of their block of the
    precision. It is kept from one row to the next, so rows are best sorted by what they lack.
    """
    n_components, n_variables = means.shape
    n_matrices = len(precisions)
    absent = np.empty(n_variables, np.int64)
    conditional = np.empty((n_matrices, n_variables, n_variables))
    log_volumes = np.empty(n_matrices)
    completed = np.empty((n_components, n_variables))
    pull, lifts, no_floors = np.empty(n_variables), np.empty(n_variables), np.empty(n_variables)
    odds = np.empty(n_components)
    for a in range(n_variables):
        no_floors[a] = 1e-300
    n_absent = -1
    log_likelihood = 0.0
    for row in range(len(rows)):
        count, changed = 0, False
        for a in range(n_variables):
            if rows[row, a] != rows[row, a]:
                changed |= count >= n_absent or absent[count] != a
                absent[count] = a
                count += 1
        if changed or count != n_absent:
            n_absent = count
            for own in range(n_matrices):
                for i in range(n_absent):
                    for j in range(n_absent):
                        conditional[own, i, j] = precisions[own, absent[i], absent[j]]
                log_determinant = _invert(conditional[own], n_absent, no_floors, lifts)
                log_volumes[own] = n_absent * LOG_ROOT_TWO_PI - 0.5 * log_determinant

        highest = -1e300
        for k in range(n_components):
            own = k if n_matrices > 1 else 0
            for a in range(n_variables):
                completed[k, a] = rows[row, a]
                pull[a] = 0.0
            for i in range(n_absent):
                completed[k, absent[i]] = means[k, absent[i]]
            for a in range(n_variables):
                deviation = completed[k, a] - means[k, a]
                for b in range(n_variables):
                    pull[b] += deviation * precisions[own, a, b]
            distance = 0.0
            for a in range(n_variables):
                distance += pull[a] * (completed[k, a] - means[k, a])
            for i in range(n_absent):
                shift = 0.0
                for j in range(n_absent):
                    shift += conditional[own, i, j] * pull[absent[j]]
                completed[k, absent[i]] -= shift
                distance -= shift * pull[absent[i]]
            odds[k] = log_peaks[k] + log_volumes[own] - 0.5 * distance
            highest = odds[k] if odds[k] > highest else highest
            if len(log_joint):
                log_joint[row, k] = odds[k]
        if len(log_joint):
            continue

        normaliser = 0.0
        for k in range(n_components):
            odds[k] = math.exp(odds[k] - highest)
            normaliser += odds[k]
        log_likelihood += masses[row] * (highest + math.log(normaliser))
        for k in range(n_components):
            own = k if n_matrices > 1 else 0
            share = masses[row] * odds[k] / normaliser
            if share < 1e-30:
                continue
            sizes[k] += share
            for a in range(n_variables):
                term = share * completed[k, a]
                sums[k, a] += term
                for b in range(n_variables):
                    products[own, a, b] += term * completed[k, b]
            for i in range(n_absent):
                for j in range(n_absent):
                    products[own, absent[i], absent[j]] += share * conditional[own, i, j]
    return log_likelihood


@helper
def _maximise(
    shape: int,
    sizes: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
) -> None:
    """The M-step of every family: scatter matrices, pooled or not, cut down to the family's shape."""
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
            for b in range(n_variables):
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
    blocks: np.ndarray,
    block_masses: np.ndarray,
    gram: np.ndarray,
    rows: np.ndarray,
    row_masses: np.ndarray,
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
    returned, sit on a floor. With no steps, the parameters are only floored and evaluated. If ``log_joint``
    is not empty, it receives log(weight × density) of each of ``rows``, which then count for nothing.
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
        log_likelihood = _expect_complete(
            blocks, block_masses, gram, pairs, means, precisions, log_peaks, lanes, sizes, sums, products
        )
        log_likelihood += _expect_rows(
            rows, row_masses, means, precisions, log_peaks, sizes, sums, products, log_joint
        )
        if n_steps == 0:
            return log_likelihood, collapsed
        _maximise(shape, sizes, sums, products, weights, means, covariances)
        was_collapsed = collapsed
        step += 1
