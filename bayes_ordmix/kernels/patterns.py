"""Distinct response patterns."""

import numpy as np


def distinct_rows(*blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row number for each distinct row of the blocks side by side, and each row's place among them.

    The order depends on the rows' content alone, so shuffled input gives the same sums.
    """
    raw = np.hstack([np.ascontiguousarray(block).view(np.uint8) for block in blocks if block.shape[1]])
    keys = np.ascontiguousarray(raw).view(np.dtype((np.void, raw.shape[1]))).ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first, inverse
