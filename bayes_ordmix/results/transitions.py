"""The tables of a transition model. `PresentedFit` documents them."""

import numpy as np
import pandas as pd

from ..core.draws import spread_out
from ..core.markov import Markov
from ..core.patterns import Patterns
from ..core.standard import TRAIT_NODES, node_shares
from ..data import OrdinalData
from ..data.description import blank_rows
from ..data.design import row_frequencies
from ..engines.markov import MarkovEngine, Pass
from ..errors import InputError
from ..scoring.patterns import full_engine
from .intervals import labelled, summarise
from .mixture_fit import MixtureFit
from .tables import as_odds, stacked

_MOST_DRAWS, _MOST_PATTERNS = 500, 300  # for the shares of paths


def _chain(fit: MixtureFit) -> Markov:
    if not isinstance(markov := fit.mixtures.membership, Markov):
        raise InputError("In this model persons stay in one class. Fit TransitionGMM to a panel.")
    return markov


def transitions(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    _chain(fit)
    occasions = np.array(fit.data.occasions, dtype=object)[:, None, None]
    summaries = summarise(stacked(fit, "transitions").transpose(0, 3, 1, 2), ci_prob)
    return labelled(
        summaries,
        from_occasion=occasions[:-1],
        to_occasion=occasions[1:],
        from_component=fit.labels[:, None],
        to_component=fit.labels,
    )


def occasion_shares(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    _chain(fit)
    summaries = summarise(stacked(fit, "occasion_weights"), ci_prob)
    return labelled(summaries, component=fit.labels[:, None], occasion=fit.data.occasions)


def staying(fit: MixtureFit) -> float:
    """Return the share of all steps that stay in a group or, if there is only one, in a component."""
    flows = (stacked(fit, "transitions") * stacked(fit, "occasion_weights")[:, :, None, :-1]).mean(
        axis=(0, 3)
    )
    places = fit.class_groups if fit.n_groups > 1 else np.arange(fit.n_components)
    return float(flows[places[:, None] == places].sum())


def transition_odds_ratios(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    effects, coding = _chain(fit).move_effects, fit.model.coding
    if not effects.size or fit.n_components < 2:
        raise InputError("Odds ratios need covariates and two or more components. Fit with covariates=.")
    within = fit.mixtures.weights[:, None] * fit.members.T
    within /= within.sum(axis=2, keepdims=True)
    effects = np.einsum(
        "daj,dbk,djkc->dabc",
        within,
        within,
        effects / np.array(getattr(coding, "scales", 1.0)),
        optimize=True,
    )
    left, entered = np.nonzero(~np.eye(fit.n_components, dtype=bool))
    summaries = summarise(effects[:, left, entered] - effects[:, left, left], ci_prob)
    return as_odds(
        labelled(
            summaries,
            from_component=fit.labels[left, None],
            to_component=fit.labels[entered, None],
            covariate=coding.columns,
        )
    )


def trait_loadings(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    loadings = _trait(fit)
    return labelled(summarise(loadings / np.sqrt(1 + loadings**2), ci_prob), item=fit.data.items)[
        fit.structure.gaussian
    ]


def _trait(fit: MixtureFit) -> np.ndarray:
    if fit.mixtures.trait is None:
        raise InputError("This fit has no stable trait. Fit TransitionGMM with stable_trait=True.")
    return fit.mixtures.trait


def _at_centre(fit: MixtureFit, data: OrdinalData) -> tuple[MarkovEngine, Pass]:
    _chain(fit)
    engine = full_engine(fit.model).on(Patterns.gather(data, fit.model.coding.design(data.other)))
    assert isinstance(engine, MarkovEngine)
    return engine, engine.run(fit.mean_mixture, engine.patterns.frequencies, 1)


def person_traits(fit: MixtureFit, data: OrdinalData) -> pd.Series:
    _trait(fit)
    engine, found = _at_centre(fit, data)
    levels = found.nodes.reshape(len(found.nodes), -1, len(TRAIT_NODES)).sum(axis=1) @ TRAIT_NODES
    return pd.Series(
        np.where(blank_rows(data), np.nan, levels[engine.patterns.pattern_of_row]), data.index, name="trait"
    )


def _log_mass(first: np.ndarray, steps: np.ndarray, factors: list[np.ndarray]) -> np.ndarray:
    """Sum over paths, for each row, completion and node; a state has a factor (rows, nodes, K) each time."""
    weights, log_mass = first[:, :, None] * factors[0][:, None], np.zeros(1)
    for step, factor in enumerate(factors[1:]):
        mass = weights.sum(axis=3, keepdims=True) + 1e-300
        weights, log_mass = (
            weights / mass @ steps[:, :, step] * factor[:, None],
            log_mass + np.log(mass[..., 0]),
        )
    return log_mass + np.log(weights.sum(axis=3) + 1e-300)


def _viterbi(first: np.ndarray, steps: np.ndarray, emissions: list[np.ndarray]) -> np.ndarray:
    """Return the likeliest states (rows, occasions), given log probabilities."""
    best, choices = first + emissions[0], []
    for step, emission in enumerate(emissions[1:]):
        ways = best[..., None] + steps[:, step]
        best = ways.max(axis=1) + emission
        choices.append(ways.argmax(axis=1))
    path = [best.argmax(axis=1)]
    for choice in choices[::-1]:
        path.append(choice[np.arange(len(choice)), path[-1]])
    return np.transpose(path[::-1])


def _likeliest_paths(fit: MixtureFit, data: OrdinalData) -> tuple[np.ndarray, np.ndarray]:
    """Take Viterbi's path at each of the likeliest nodes of a style or trait, and keep the most probable."""
    engine, found = _at_centre(fit, data)
    emissions = [found.emissions[seen].mT for seen in engine.seen.T]
    log_shares, logs = (
        np.log(node_shares(fit.mean_mixture)),
        [np.log(each.mean(axis=1) + 1e-300) for each in found.chances],
    )

    def log_probability(factors: list[np.ndarray]) -> np.ndarray:
        return np.logaddexp.reduce(
            (_log_mass(*found.chances, factors) + log_shares).reshape(len(engine.seen), -1), axis=1
        )

    paths, masses, everyone = [], [], np.arange(len(engine.seen))
    for nodes in np.argsort(-found.nodes, axis=1).T[:5]:
        states = _viterbi(*logs, [np.log(each[everyone, nodes]) for each in emissions])  # type: ignore[call-arg, arg-type]
        paths.append(fit.members.argmax(axis=1)[states])
        masses.append(
            log_probability(
                [
                    each * fit.members.T[places][:, None]
                    for each, places in zip(emissions, paths[-1].T, strict=True)
                ]
            )
        )
    rows = engine.patterns.pattern_of_row
    probabilities = np.exp(np.max(masses, axis=0) - log_probability(emissions))
    return np.array(paths)[np.argmax(masses, axis=0), everyone][rows], probabilities[rows]


def paths(fit: MixtureFit, data: OrdinalData) -> pd.DataFrame:
    (places, probabilities), blank = _likeliest_paths(fit, data), blank_rows(data)
    columns = {
        when: fit._labelled(np.where(blank, -1, column))
        for when, column in zip(data.occasions or [], places.T, strict=True)
    }
    return pd.DataFrame(columns, data.index).assign(probability=np.where(blank, np.nan, probabilities))


def common_paths(fit: MixtureFit, most: int, ci_prob: float) -> pd.DataFrame:
    frequencies, rows = row_frequencies(fit.data), ~blank_rows(fit.data)
    distinct, inverse = np.unique(_likeliest_paths(fit, fit.data)[0][rows], axis=0, return_inverse=True)
    kept = np.argsort(-np.bincount(inverse, frequencies[rows]), kind="stable")[:most]
    masks = [fit.members.T[places][None] * 1.0 for places in distinct[kept].T]
    some = fit.model.patterns.thinned(_MOST_PATTERNS, np.random.default_rng(0))

    def shares(draw: int) -> np.ndarray:
        markov = fit.mixtures.at(draw).membership
        assert isinstance(markov, Markov)
        by_row = np.exp(
            _log_mass(*markov.chances(some.covariates, len(masks), markov.effects.shape[1]), masks)
        ).mean(axis=1)
        return np.average(by_row, axis=0, weights=some.frequencies if some.covariates.size else None)

    summaries = summarise(np.array(list(map(shares, spread_out(len(fit.mixtures), _MOST_DRAWS)))), ci_prob)
    table = labelled(summaries, path=[" → ".join(map(str, fit.labels[path])) for path in distinct[kept]])
    table["assigned"] = np.bincount(inverse, fit.data.counts[rows])[kept].astype(np.int64)
    return table.sort_values("mean", ascending=False)
