"""The candidates that have been scored so far."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from ..api.built_in import BuiltInModel
from ..api.location import locate_model
from ..core.patterns import weighting_effect
from ..data import OrdinalData
from ..errors import ModelTooLargeError, NotIdentifiedError
from ..inference.modes import Mode
from ..parallel import thread_map
from ..progress import Progress
from ..scoring.elpd import standard_error, total
from ..scoring.leave_one_out import scoring_groups
from .candidates import Candidate
from .rule import preferences
from .screening import Screened, screen

_STARTS = (8, 3, 1)  # random ones: fewer given a fit of the same size, and if the last class added did harm
_SPENT = "skipped: two more classes in a row predicted worse"
_COLUMNS = (
    *("likelihood", "n_parameters", "elpd", "elpd_diff", "dse", "waic", "bic", "entropy", "smallest_class"),
    *("starts_at_best", "n_starts", "status", "chosen"),
)


class Contest:
    """Each candidate's scores, or why it was skipped. Each has its own seed, so threads change nothing."""

    def __init__(
        self, data: OrdinalData, options: dict[str, Any], seed: int, cores: int | None, progress: Progress
    ) -> None:
        self.data, self.options, self.seed, self.cores, self.progress = data, options, seed, cores, progress
        self.results: dict[Candidate, Screened | str] = {}
        self._confirmed: set[Candidate] = set()
        self._shared: Any = None  # all candidates have the same patterns and groups of persons

    @property
    def scored(self) -> dict[Candidate, Screened]:
        return {candidate: found for candidate, found in self.results.items() if isinstance(found, Screened)}

    def run(
        self, chains: Sequence[Sequence[Candidate]], guides: dict[int, Mode], thrifty: bool = False
    ) -> None:
        """Score chains of candidates side by side. A fit guides the next in its chain; `guides` guide all.

        A `thrifty` chain ends once two more classes in a row have lowered the elpd.
        """

        def follow(chain: Sequence[Candidate]) -> dict[Candidate, Screened | str]:
            results, previous, scores = {}, dict[int, Mode](), dict[int, float]()
            spent = False
            for candidate in chain:
                size = candidate.n_components
                sources = (previous, size - 1), (previous, size), (guides, size)
                near = [modes[k] for modes, k in sources if k in modes]
                falling = size > 3 and scores.get(size - 1, np.inf) < scores.get(size - 2, -np.inf)
                n_starts = _STARTS[(size in previous or size in guides) + int(falling)]
                spent |= thrifty and falling and scores[size - 2] < scores.get(size - 3, -np.inf)
                found = self.results.get(candidate) or (
                    _SPENT if spent else self._score(candidate, near, n_starts)
                )
                results[candidate] = found
                if isinstance(found, Screened):
                    previous[size], scores[size] = found.location.mode, found.entries["elpd"]
                self.progress.advance()
            return results

        for results in thread_map(follow, chains[::-1], self.cores)[::-1]:  # the slowest first
            self.results |= results

    def _rng(self, candidate: Candidate, stage: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stage, *repr(candidate).encode()])

    def _score(self, candidate: Candidate, guides: list[Mode], n_starts: int) -> Screened | str:
        try:
            model = candidate.model(self.data, self.options)
        except (NotIdentifiedError, ModelTooLargeError) as error:
            return f"skipped: {error}"
        self._shared = self._shared or (model.patterns, scoring_groups(model))
        model.patterns = self._shared[0]
        if candidate.n_components == 1:
            n_starts, guides = 1, []
        return self._screened(model, self._rng(candidate, 0), n_starts, guides, thorough=False)

    def _screened(
        self,
        model: BuiltInModel,
        rng: np.random.Generator,
        n_starts: int | None,
        guides: list[Mode],
        thorough: bool,
    ) -> Screened | str:
        location = locate_model(model, rng, self.cores, Progress(False), n_starts, guides, thorough)
        found = screen(model, self._shared[1], location, rng, self.cores)
        return found if np.isfinite(found.pointwise).all() else "skipped: its correlations are singular"

    def confirm(self, candidate: Candidate) -> bool:
        """Give a candidate a single fit's search, unless screening was as telling; say if it was needed."""
        found = self.scored[candidate]
        search = found.location.search
        telling = search.is_clear and search.n_starts >= _STARTS[0] and len(search.solutions) == 1
        if candidate in self._confirmed or candidate.n_components == 1 or telling:
            return False
        self._confirmed.add(candidate)
        self.results[candidate] = self._screened(
            found.model, self._rng(candidate, 1), None, [search.best], True
        )
        return True

    def record_problems(self, candidate: Candidate, problems: list[str]) -> None:
        """Put the outcome of a candidate's full fit in place of what screening suspected."""
        self.results[candidate] = replace(self.scored[candidate], problems=problems)

    def preferred(self) -> list[Candidate]:
        """Return the rule's choice, and then the candidates that are as good, simplest first."""
        if not (scored := self.scored):
            raise NotIdentifiedError(
                f"No candidate can be fitted. The first was {next(iter(self.results.values()))}"
            )
        # More classes absorb the differences between few clusters, and so hide their effect.
        fewest = min(candidate.n_components for candidate in scored)
        cluster_effects = [
            found.location.cluster_effect for each, found in scored.items() if each.n_components == fewest
        ]
        rows = preferences(
            self._shared[1].data,
            np.array([found.pointwise for found in scored.values()]),
            [candidate.n_components for candidate in scored],
            [found.model.n_parameters for found in scored.values()],
            weighting_effect(self.data) * max(float(np.mean(cluster_effects)), 1.0),
        )
        return [list(scored)[row] for row in rows]

    def table(self, chosen: Candidate) -> pd.DataFrame:
        """Return a row per candidate, in order of size."""
        scored, data = self.scored, self._shared[1].data
        pointwise = np.array([found.pointwise for found in scored.values()])
        gaps = pointwise - pointwise[np.argmax(total(data, pointwise))]
        rows = {candidate: {"status": found} for candidate, found in self.results.items()}
        for (candidate, found), gap, error in zip(
            scored.items(), total(data, gaps), standard_error(data, gaps), strict=True
        ):
            rows[candidate] = found.entries | {"elpd_diff": gap, "dse": error, "status": found.status}
        keys = list(asdict(chosen))[: 3 if self.data.n_occasions == 1 else 5]
        listed = sorted(rows, key=lambda candidate: candidate.n_components)
        entries = [asdict(each) | rows[each] | {"chosen": each == chosen} for each in listed]
        return pd.DataFrame(entries, columns=[*keys, *_COLUMNS])
