"""How a fit's classes differ, as a table and in plain sentences."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from ..core.correlations import leading_axes
from ..data.scale import NOMINAL
from ..kernels.style import NODES
from .dimensions import extreme_shares, has_factors
from .grouping import GAP
from .mixture_fit import MixtureFit
from .rotation import simple_axes
from .tables import category_probabilities, of_kind, stacked
from .transitions import staying

_SMALL, _SPREAD = 0.2, 1.2  # the least differences that are named: Cohen's small d, and a ratio of SDs
_DIMENSION = 1.25  # the eigenvalue of a correlation matrix from which it is described
_MOST_DESCRIBED = 5  # dimensions
_COLUMNS = ("same_group", "gap", "differ_in", "level", "shape", "spread", "distance", "valley", "p_separate")


def _standard_answers(fit: MixtureFit) -> np.ndarray:
    """Return the mean ranks of the answers, as (K, variables), in their SDs within components."""
    weights, columns = stacked(fit, "weights").mean(axis=0), []
    for draws, nominal in zip(category_probabilities(fit), of_kind(fit.observations, NOMINAL), strict=True):
        shares, ranks = draws.mean(axis=0), np.arange(draws.shape[2])
        if nominal:
            columns += list(2 * np.sqrt(shares.T))
            continue
        columns.append(
            shares @ ranks / np.sqrt(weights @ (shares @ ranks**2 - (shares @ ranks) ** 2) + 1e-12)
        )
    return np.transpose(columns)


def class_pairs(fit: MixtureFit) -> pd.DataFrame:
    pairs, rows = list(combinations(range(fit.n_components), 2)), []
    answers = _standard_answers(fit)
    for pair in pairs:
        size = np.sqrt(np.nanmean((answers[pair[0]] - answers[pair[1]]) ** 2))
        found = fit.geometry.difference(*(fit.members[:, place] for place in pair))
        level, shape = (np.median(size * np.sqrt(share)) for share in (found.level, 1 - found.level))
        spread, valley = np.median(found.spread), np.median(found.valley)
        named = {
            "level": level >= _SMALL,
            "shape": shape >= _SMALL,
            "spread": max(spread, 1 / spread) >= _SPREAD,
        }
        same = fit.class_groups[pair[0]] == fit.class_groups[pair[1]]
        ways = ", ".join(way for way in named if named[way])
        rows.append(
            (
                same,
                valley < GAP,
                ways,
                level,
                shape,
                spread,
                np.median(found.distance),
                valley,
                found.separate,
            )
        )
    return pd.DataFrame(
        rows,
        pd.MultiIndex.from_arrays(
            list(fit.labels[np.reshape(pairs, (-1, 2)).T.astype(int)]), names=["component", "component_2"]
        ),
        _COLUMNS,
    )


def finding(fit: MixtureFit) -> str:
    """Say what the fit's own classes amount to."""
    sentences = _one_group(fit) if fit.n_groups == 1 else _several_groups(fit)
    if fit.moving and fit.n_components > 1:
        doubt = (
            ""
            if fit.structure.traited
            else ", though without a stable trait lasting differences count as staying"
        )
        unit = "group" if fit.n_groups > 1 else "class"
        sentences.append(
            f"From one occasion to the next, {staying(fit):.0%} of persons stay in their {unit}{doubt}."
        )
    if fit.model.structure.styled:
        least, most = (extreme_shares(fit, node).mean() for node in NODES[[0, -1]])
        sentences.append(
            f"Persons also differ in response style, which the model allows for: from {least:.0%} to "
            f"{most:.0%} of their answers lie at an end of the scale."
        )
    return ("" if fit.converged else "Provisional, as the fit failed its numerical checks. ") + " ".join(
        sentences
    )


def _joined(words: Sequence[object]) -> str:
    *rest, last = map(str, words)
    return f"{', '.join(rest)} and {last}" if rest else last


def _ways(pairs: pd.DataFrame) -> list[str]:
    return [way for way in ("level", "shape", "spread") if pairs["differ_in"].str.contains(way).any()]


def _one_group(fit: MixtureFit) -> list[str]:
    opening = "There is one group."
    if fit.n_components > 1:
        ways = _ways(class_pairs(fit))
        how = f"differ in {_joined(ways)}, but" if ways else "hardly differ, and"
        opening = f"There is one group: its {fit.n_components} classes {how} are not kinds of person."
    if not (names := _dimensions(fit)):
        return [
            opening,
            "Its items show no common dimension."
            if fit.model.structure.correlated or fit.n_components > 1
            else "The model takes its items to be unrelated.",
        ]
    count = "one dimension" if len(names) == 1 else f"{len(names)} dimensions"
    shown = [*names[:_MOST_DESCRIBED], *["..."] * (len(names) > _MOST_DESCRIBED)]
    return [opening, f"Persons differ by degree, along {count} ({'; '.join(shown)})."]


def _dimensions(fit: MixtureFit) -> list[str]:
    """Name each factor or, without factors, each rotated principal component, by its leading items."""
    data, structure = fit.observations, fit.model.structure
    if structure.scales:
        return list(map(str, fit.model.factor_names))
    if has_factors(fit):
        loadings = stacked(fit, "factor_loadings").mean(axis=0)
    else:
        mixture = fit.mean_mixture
        overall = (
            np.tensordot(mixture.weights, mixture.covariances(), 1)
            + mixture.means.T * mixture.weights @ mixture.means
        )
        overall = np.einsum("titj->ij", overall.reshape((structure.n_occasions, structure.n_items) * 2))
        overall /= np.sqrt(np.outer(overall.diagonal(), overall.diagonal()))
        if not (count := int((np.linalg.eigvalsh(overall) > _DIMENSION).sum())):
            return []
        loadings = leading_axes(overall, count)
        loadings = loadings @ np.linalg.inv(simple_axes(loadings)).T
    items = [data.item_labels.get(item) or item for item in fit._reported["item"].values]
    leaders = [np.argsort(-column)[:2][: (column > column.max() / 2).sum()] for column in np.abs(loadings.T)]
    return [f"led by {_joined([repr(str(items[place])) for place in places])}" for places in leaders]


def _several_groups(fit: MixtureFit) -> list[str]:
    groups, pairs = fit.class_groups, class_pairs(fit)
    shares = np.bincount(groups, stacked(fit, "weights").mean(axis=0))
    opening = (
        f"There are {fit.n_groups} groups, with {_joined([f'{share:.0%}' for share in shares])} of persons"
    )
    if fit.n_groups < fit.n_components:
        merged = [np.flatnonzero(groups == group) for group in range(fit.n_groups)]
        parts = [
            f"classes {_joined(fit.labels[each].tolist())} form group {group}"
            for group, each in enumerate(merged)
            if len(each) > 1
        ]
        opening += f" ({'; '.join(parts)})"
    masks = [fit.members @ (groups == group) for group in range(fit.n_groups)]
    gaps = [np.median(fit.geometry.difference(*two).valley) < GAP for two in combinations(masks, 2)]
    ways = _ways(pairs[~pairs["same_group"]])
    overlap = "a gap lies between " + ("them" if len(gaps) == 1 else "every two")
    if not all(gaps):
        overlap = (
            f"{len(gaps) - sum(gaps)} of their {len(gaps)} pairs overlap"
            if any(gaps)
            else "they overlap, with no gap"
        )
    second = f"Their answers differ in {_joined(ways or ['a few items'])}, and {overlap}"
    if (
        not (fit.model.structure.correlated or fit.structure.traited)
        and (pairs["shape"] < pairs["level"] / 2).all()
    ):
        opening = opening.replace("There are", "There seem to be")
        second += (
            "; but classes of uncorrelated items also cut a single trait into such bands, so compare a "
            "factor model, as select does"
        )
    return [f"{opening}.", f"{second}."]
