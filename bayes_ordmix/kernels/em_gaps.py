"""Missing values in EM's steps.

A missing value is stored as zero; the row's log densities and sums are then corrected, at a cost that grows
with its gaps.
"""

import math
from typing import NamedTuple

import numpy as np

from .jit import allocating_helper
from .lanes import WIDTH
from .normal import LOG_ROOT_TWO_PI


class Rows(NamedTuple):
    """Weighted rows, padded to whole blocks. Those with the same gaps are best adjacent."""

    blocks: np.ndarray  # (block, variable, lane), zero where missing
    masses: np.ndarray  # (block, lane)
    gram: np.ndarray  # the weighted sum of the rows' outer products
    gaps: np.ndarray  # the missing variables, row after row
    gap_starts: np.ndarray  # where each row's begin in `gaps`, and where the last one's end
    most_gaps: int


@allocating_helper
def invert(matrix: np.ndarray, size: int, floors: np.ndarray, lifts: np.ndarray) -> float:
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


@allocating_helper
def condition(
    rows: Rows, block: int, precisions: np.ndarray, spreads: np.ndarray, log_volumes: np.ndarray
) -> None:
    """For each lane, the covariance of the missing values given the others, and log √det(2π × it).

    It is the inverse of their part of the precision, and is copied from the last row if the gaps are equal.
    """
    lifts, no_floors = np.empty(rows.most_gaps), np.empty(rows.most_gaps)
    for i in range(rows.most_gaps):
        no_floors[i] = 1e-300
    gaps, starts = rows.gaps, rows.gap_starts
    for lane in range(WIDTH):
        row, last = block * WIDTH + lane, (lane - 1) % WIDTH
        first, n_gaps = starts[row], starts[row + 1] - starts[row]
        same = row > 0 and first - starts[row - 1] == n_gaps
        for i in range(first, first + n_gaps):
            same = same and gaps[i] == gaps[i - n_gaps]
        for matrix in range(len(precisions) if n_gaps else 0):
            for i in range(n_gaps):
                for j in range(n_gaps):
                    spreads[lane, matrix, i, j] = (
                        spreads[last, matrix, i, j]
                        if same
                        else precisions[matrix, gaps[first + i], gaps[first + j]]
                    )
            if same:
                log_volumes[lane, matrix] = log_volumes[last, matrix]
            else:
                log_determinant = invert(spreads[lane, matrix], n_gaps, no_floors, lifts)
                log_volumes[lane, matrix] = n_gaps * LOG_ROOT_TWO_PI - 0.5 * log_determinant


@allocating_helper
def integrate_gaps(
    rows: Rows,
    block: int,
    coefficients: np.ndarray,
    precisions: np.ndarray,
    spreads: np.ndarray,
    log_volumes: np.ndarray,
    fills: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Correct the ``logits`` of zero-filled rows, and set ``fills`` to the missing values' expectations."""
    gaps, starts, blocks = rows.gaps, rows.gap_starts, rows.blocks
    pulls = np.empty(rows.most_gaps)
    for lane in range(WIDTH):
        first = starts[block * WIDTH + lane]
        n_gaps = starts[block * WIDTH + lane + 1] - first
        for k in range(len(coefficients) if n_gaps else 0):
            matrix = k if len(precisions) > 1 else 0
            for i in range(n_gaps if matrix == k else 0):
                pull = 0.0
                for b in range(blocks.shape[1]):
                    pull += precisions[matrix, gaps[first + i], b] * blocks[block, b, lane]
                pulls[i] = pull
            gain = log_volumes[lane, matrix]
            for i in range(n_gaps):
                fill = 0.0
                for j in range(n_gaps):
                    fill += spreads[lane, matrix, i, j] * (coefficients[k, 1 + gaps[first + j]] - pulls[j])
                fills[lane, k, i] = fill
                gain += 0.5 * fill * (coefficients[k, 1 + gaps[first + i]] - pulls[i])
            logits[k, lane] += gain


@allocating_helper
def sum_gaps(
    rows: Rows,
    block: int,
    spreads: np.ndarray,
    fills: np.ndarray,
    shares: np.ndarray,
    sums: np.ndarray,
    crosses: np.ndarray,
) -> None:
    """Add the missing values' expected part of the sums; ``crosses`` plus its transpose is the products'."""
    gaps, starts, blocks = rows.gaps, rows.gap_starts, rows.blocks
    for lane in range(WIDTH):
        first = starts[block * WIDTH + lane]
        n_gaps = starts[block * WIDTH + lane + 1] - first
        for i in range(n_gaps):
            a, weighted_fill = gaps[first + i], 0.0
            for k in range(len(sums)):
                matrix = k if len(crosses) > 1 else 0
                share, fill = shares[k, lane], fills[lane, k, i]
                sums[k, a] += share * fill
                weighted_fill += share * fill
                for j in range(i):
                    moment = fill * fills[lane, k, j] + spreads[lane, matrix, i, j]
                    crosses[matrix, a, gaps[first + j]] += share * moment
                crosses[matrix, a, a] += 0.5 * share * (fill * fill + spreads[lane, matrix, i, i])
                if len(crosses) > 1 or k == len(sums) - 1:  # a pooled matrix takes all components at once
                    for b in range(blocks.shape[1]):
                        crosses[matrix, a, b] += weighted_fill * blocks[block, b, lane]
                    weighted_fill = 0.0
