"""How well a fit reproduces the answers to single items and to pairs of items."""

import numpy as np
import pandas as pd

from ..core.standard import Standard
from ..data import OrdinalData
from ..data.description import empty_variables
from ..data.design import row_frequencies
from ..engines.pairwise import cross_table
from .intervals import labelled, summarise
from .mixture_fit import MixtureFit
from .subsample import subsample
from .tables import category_levels, category_probabilities, stacked

MOST_PAIR_PERSONS = 20_000


def _weights(data: OrdinalData) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's summed weights and summed squared weights, which give Kish's effective size."""
    frequencies = row_frequencies(data)
    return frequencies, frequencies**2 / np.maximum(data.counts, 1)


def item_checks(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    (frequencies, squares), shares = _weights(fit.observations), stacked(fit, "weights")
    rng, observed, predicted = np.random.default_rng(0), [], []
    for codes, by_class in zip(
        np.ascontiguousarray(fit.observations.codes.T), category_probabilities(fit), strict=True
    ):
        totals = np.bincount(codes + 1, frequencies, by_class.shape[2] + 1)[1:]
        answered = totals.sum() or np.nan
        size = round(answered**2 / (squares @ (codes >= 0))) if totals.any() else 0
        expected = np.einsum("dk,dkc->dc", shares, by_class).clip(0, 1)
        summary = summarise(rng.binomial(size, expected) / size if totals.any() else expected, ci_prob)
        summary[:, 0] = expected.mean(axis=0)
        observed.append(totals / answered)
        predicted.append(summary)
    table = labelled(np.concatenate(predicted), **category_levels(fit.observations))
    table.insert(0, "observed", np.concatenate(observed))
    return table


def _correlation(shares: np.ndarray) -> float:
    """Return the correlation of the row and column numbers of a table of shares."""
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    if min(np.count_nonzero(rows), np.count_nonzero(columns)) < 2:
        return np.nan
    x, y = (np.arange(len(values)) - values @ np.arange(len(values)) for values in (rows, columns))
    return float(x @ shares @ y / np.sqrt((rows @ x**2) * (columns @ y**2)))


def bivariate_residuals(fit: MixtureFit) -> pd.DataFrame:
    data = subsample(fit.observations, MOST_PAIR_PERSONS)[1]
    (frequencies, squares), empty = _weights(data), empty_variables(fit.observations)
    sizes = np.tile(data.n_categories, data.n_occasions).tolist()
    shifted = np.ascontiguousarray(data.codes.T, dtype=np.intp) + 1  # 0 is missing
    at = Standard.of(fit.mean_mixture)

    def check(first: int, second: int) -> tuple[float, float, float]:
        shape = sizes[first], sizes[second]
        cells, padded = shifted[first] * (shape[1] + 1) + shifted[second], (shape[0] + 1, shape[1] + 1)
        totals, squared = (
            np.bincount(cells, values, padded[0] * padded[1]).reshape(padded)[1:, 1:]
            for values in (frequencies, squares)
        )
        expected = np.maximum(cross_table(at, first, second, shape), 1e-300)
        if not totals.any():
            return np.nan, np.nan, np.nan if empty[first] or empty[second] else _correlation(expected)
        observed = totals / totals.sum()
        pearson = totals.sum() ** 2 / squared.sum() * np.sum((observed - expected) ** 2 / expected)
        return pearson / ((shape[0] - 1) * (shape[1] - 1)), _correlation(observed), _correlation(expected)

    pairs, names = np.triu_indices(len(sizes), 1), np.array(data.variables, dtype=object)
    return pd.DataFrame(
        [check(*pair) for pair in np.transpose(pairs).tolist()],
        pd.MultiIndex.from_arrays([names[values] for values in pairs], names=["item", "item_2"]),
        ["residual", "observed_correlation", "expected_correlation"],
        dtype=float,
    )
