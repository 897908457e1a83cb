"""LOO and WAIC from two quantities per draw and person: the score, and the person's own term in the target.

LOO averages the score under Pareto-smoothed weights exp(-own term); WAIC's penalty is their covariance.
For an unweighted full-likelihood fit the two are the same, and this is ArviZ's LOO.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from ..inference.calibration import needs_calibration
from ..inference.location import Location
from ..inference.modes import ascend
from ..kernels.patterns import distinct_rows
from ..model.sample import Sample, row_frequencies
from ..model.target import nominal_seconds
from ..parallel import thread_map
from .elpd import person_labels, person_rows, reliable_pareto_k
from .mixtures import Mixtures
from .scoring import PatternScorer

if TYPE_CHECKING:
    from .bayesian import BayesianFit

MOST_STORED_SCORES = 40_000_000  # draws × persons: 320 MB
_SCORING_SECONDS = 20.0  # nominal; past it draws are thinned, and then persons are subsampled
_REFIT_SECONDS, _MOST_REFITS = 20.0, 40
_LEAST_DRAWS, _LEAST_PERSONS, _MOST_SUBSAMPLED = 500, 200, 5000


class LeaveOneOut:
    """The scores of a fresh fit. It needs the sampler's own draws, so a saved fit keeps only the results."""

    def __init__(self, fit: "BayesianFit", location: Location, positions: np.ndarray) -> None:
        self.fit, self.location, self.positions = fit, location, positions
        data, fitted = fit.data, fit.model.sample
        chains, length = fit.posterior.sizes["chain"], fit.posterior.sizes["draw"]
        n_patterns = len(fitted.codes)
        affordable = min(
            _SCORING_SECONDS * n_patterns / nominal_seconds("full", fitted, fit.model.structure),
            MOST_STORED_SCORES,
        )
        step = int(
            np.clip(
                np.ceil(n_patterns * chains * length / affordable), 1, max(1, chains * length // _LEAST_DRAWS)
            )
        )
        self.draws = np.arange(chains * length).reshape(chains, length)[:, ::step]
        self.subsampled = n_patterns > max(affordable / self.draws.size, _LEAST_PERSONS)
        self.persons = person_rows(data)
        if self.subsampled:
            self.persons = _some(
                self.persons, int(np.clip(affordable / self.draws.size, _LEAST_PERSONS, _MOST_SUBSAMPLED))
            )
        chosen = np.bincount(self.persons, minlength=len(data.codes)).astype(float)
        self.sample = Sample.gather(data.codes, fit.model.coding.design(data.other), chosen)

    @cached_property
    def scores(self) -> np.ndarray:
        """The log probability of each pattern, as (draws, patterns)."""
        single = self.location.mode.target.likelihood.single
        scores = PatternScorer(self.fit.mixtures, self.sample, self.fit.cores, single).by_draw(
            self.draws.ravel()
        )
        # A blank row scores exactly 0, on which ArviZ's PSIS raises; a ramp at rounding level avoids that.
        scores[:, self.sample.codes.max(axis=1) < 0] = np.linspace(-1e-10, 0, len(scores))[:, None]
        return scores

    def log_likelihood(self) -> xr.Dataset:
        """Return ArviZ's group: a score per draw and person, for a subsample if there are too many."""
        fit, persons = self.fit, self.persons
        if len(persons) * self.draws.size > MOST_STORED_SCORES:
            persons = _some(persons, MOST_STORED_SCORES // self.draws.size)
        values = self.scores[:, self.sample.pattern_of_row[persons]].reshape(*self.draws.shape, -1)
        coords = {
            "chain": fit.posterior["chain"],
            "draw": self.draws[0],
            "person": person_labels(fit.data, persons),
        }
        notes = ["The log probability of each person's whole response pattern."]
        if needs_calibration(fit.likelihood, fit.data):
            notes.append("These are not the terms of the target, so arviz.loo is wrong here: use fit.loo().")
        if len(persons) < fit.data.n_persons:
            notes.append(
                f"A random {len(persons)} of {fit.data.n_persons} persons: use fit.loo() for the total."
            )
        return xr.Dataset(
            {"responses": (("chain", "draw", "person"), values)}, coords, {"description": " ".join(notes)}
        )

    def _own_terms(self) -> np.ndarray:
        """Each pattern's unweighted term in the target, at the points that mimic a refit."""
        if not needs_calibration(self.fit.likelihood, self.fit.data):
            return self.scores
        return self.location.own_terms(self.sample, self.positions[self.draws.ravel()], self.fit.cores)

    def pointwise(self) -> xr.Dataset:
        """Return, for each row of the data, its in-sample, LOO and WAIC scores and Pareto k."""
        from arviz_stats.base import array_stats

        data, n_draws = self.fit.data, self.draws.size
        rows = np.unique(self.persons)
        weights = row_frequencies(data)[rows] / data.counts[rows]
        first, unit_of_row = distinct_rows(self.sample.pattern_of_row[rows, None], weights[:, None])
        patterns, weights = self.sample.pattern_of_row[rows[first]], weights[first]
        own_terms, r_eff = self._own_terms(), self._relative_efficiency()

        def summarize(units: np.ndarray) -> np.ndarray:
            scores = np.ascontiguousarray(self.scores[:, patterns[units]].T)
            own = np.ascontiguousarray(own_terms[:, patterns[units]].T) * weights[units, None]
            in_sample = logsumexp(scores, axis=1) - np.log(n_draws)
            penalty = np.einsum("ud,ud->u", scores - scores.mean(axis=1)[:, None], own) / (n_draws - 1)
            loo, pareto_k, moving = in_sample.copy(), np.zeros(len(units)), np.ptp(own, axis=1) > 1e-8
            if moving.any():
                log_weights, pareto_k[moving] = array_stats.psislw(own[moving], r_eff=r_eff)
                loo[moving] = logsumexp(log_weights + scores[moving], axis=1)
            return np.array([in_sample, loo, in_sample - penalty, pareto_k])

        chunks = np.array_split(np.arange(len(first)), -(-len(first) // 500))
        results = np.hstack([summarize(units) for units in chunks])
        unreliable = np.flatnonzero(~(results[3] <= reliable_pareto_k(n_draws)))
        if len(unreliable):
            results[1, unreliable] = self._by_refits(rows[first[unreliable]], weights[unreliable])
            results[3, unreliable] = 0.0
        table = np.zeros((4, len(data.codes)))
        attrs: dict[str, float] = {"n_samples": n_draws, "n_refitted": len(unreliable)}
        table[:, rows] = results[:, unit_of_row]
        if self.subsampled:
            attrs |= self._extend_to_everyone(table)
        columns = dict(zip(("in_sample", "loo", "waic", "pareto_k"), table, strict=True))
        columns["scored"] = (self.sample.pattern_of_row >= 0).astype(np.int8)
        return xr.Dataset({name: ("row", values) for name, values in columns.items()}, attrs=attrs)

    def _relative_efficiency(self) -> float:
        """As ArviZ takes it: the mean over the posterior's quantities."""
        import arviz_stats

        posterior = self.fit.posterior
        if posterior.sizes["chain"] == 1:
            return 1.0
        if self.fit.model.structure.n_variables <= 30:
            posterior = self.fit.full_posterior
        sizes = arviz_stats.ess(posterior, method="mean")
        return float(
            np.concatenate([values.to_numpy().ravel() for values in sizes.values()]).mean() / self.draws.size
        )

    def _by_refits(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Score persons for whom importance sampling fails: find the mode without them, and move the draws.

        Each has a refit of their own unless that is too dear; then they share some.
        """
        fit, mode, stretch = self.fit, self.location.mode, self.location.stretch
        fitted, design = mode.target.sample, fit.model.coding.design(fit.data.other)
        draws = stretch.apply(self.positions[fit.mixtures.spread_out(_LEAST_DRAWS)])
        n_refits = int(np.clip(_REFIT_SECONDS / (25 * mode.target.seconds + 0.15), 2, _MOST_REFITS))
        scores = np.empty(len(rows))

        def refit(group: np.ndarray) -> None:
            removed = np.bincount(fitted.pattern_of_row[rows[group]], weights[group], len(fitted.codes))
            rest = mode.target.on(fitted.part(slice(None), np.maximum(fitted.frequencies - removed, 0.0)))
            moved = ascend(rest, mode.free, mode.whitening, 40, 0.02)[0]
            posterior = fit.model.report_draws(mode.target.layout, draws + moved - mode.free, 1)
            left_out = Sample.gather(fit.data.codes[rows[group]], design[rows[group]], np.ones(len(group)))
            scorer = PatternScorer(Mixtures.of(posterior, fit.data, fit.model.coding), left_out, 1)
            scores[group] = scorer.averaged(np.arange(len(draws)))[0][left_out.pattern_of_row]

        thread_map(refit, np.array_split(np.arange(len(rows)), min(n_refits, len(rows))), fit.cores)
        return scores

    def _extend_to_everyone(self, table: np.ndarray) -> dict[str, float]:
        """The difference estimator (Magnusson et al., 2020), with everyone's in-sample score as the guide."""
        data, persons = self.fit.data, self.persons
        guide = self.fit.score_samples().to_numpy()
        weights = np.ones(len(guide)) if data.weights is None else data.weights
        differences = table[:3, persons] - guide[persons]
        rest = ~np.isin(np.arange(len(guide)), persons)
        table[:3, rest] = guide[rest] + np.average(differences, axis=1, weights=weights[persons])[:, None]
        variance = np.var(weights[persons] * differences[1], ddof=1) * (1 - len(persons) / data.n_persons)
        return {
            "subsample_size": len(persons),
            "subsampling_se": data.n_persons * np.sqrt(variance / len(persons)),
        }


def _some(persons: np.ndarray, size: int) -> np.ndarray:
    """A simple random sample, the same for every fit of the same data."""
    return persons[np.sort(np.random.default_rng(0).permutation(len(persons))[:size])]
