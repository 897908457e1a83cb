"""The models that `select` compares."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from ..api.built_in import BuiltInModel
from ..api.latent import LatentGMM
from ..api.three_way import ThreeWayGMM
from ..core.structure import CORRELATIONS, VARIANCES
from ..data import OrdinalData
from ..errors import InputError
from ..limits import MAX_COMPONENTS
from ..options import as_list, check_choice, check_count

# tidyLPA's models 1, 2, 3 and 6
DEFAULT_FAMILIES = (("zero", "equal"), ("zero", "varying"), ("equal", "equal"), ("varying", "varying"))
FIRST_RANK, MOST_RANK = 2, 3  # unnamed ranks are searched up to the second, after K is chosen at the first


@dataclass(frozen=True)
class Candidate:
    """One model to fit. Two-way candidates, and those with no class differences, have no ranks."""

    n_components: int
    correlations: str
    variances: str
    item_rank: int | None = None
    occasion_rank: int | None = None

    def model(self, data: OrdinalData, options: dict[str, Any]) -> BuiltInModel:
        options = options | {"correlations": self.correlations, "variances": self.variances}
        if data.n_occasions == 1:
            return LatentGMM(data, self.n_components, **options)
        ranks: dict[str, Any] = {"item_rank": self.item_rank, "occasion_rank": self.occasion_rank}
        return ThreeWayGMM(data, self.n_components, **(options | ranks))


def _counts(name: str, given: Any, most: int) -> list[int]:
    return sorted({check_count(name, value, most=most) for value in as_list(name, given)})


def families(correlations: Any, variances: Any) -> list[tuple[str, str]]:
    """Return the covariance families to search, simplest first."""
    if correlations is None and variances is None:
        return list(DEFAULT_FAMILIES)
    chosen = []
    for name, given, choices in (
        ("correlations", correlations, CORRELATIONS),
        ("variances", variances, VARIANCES),
    ):
        values = as_list(name, choices if given is None else given)
        for value in values:
            check_choice(name, value, choices)
        chosen.append([choice for choice in choices if choice in values])
    return list(product(chosen[0], chosen[1]))


@dataclass(frozen=True)
class Grid:
    """The sizes and ranks to search. A list of ranks that is None is ours to choose."""

    data: OrdinalData
    sizes: list[int]
    item_ranks: list[int] | None
    occasion_ranks: list[int] | None
    intercept: bool

    @classmethod
    def of(
        cls, data: OrdinalData, n_components: Any, item_rank: Any, occasion_rank: Any, intercept: bool
    ) -> "Grid":
        sizes = _counts("n_components", n_components, MAX_COMPONENTS)
        if data.n_occasions == 1 and (item_rank is not None or occasion_rank is not None):
            raise InputError(
                "Ranks need three-way data. Build the data with id= and occasion=, or leave them out."
            )
        items = None if item_rank is None else _counts("item_rank", item_rank, data.n_items)
        occasions = (
            None if occasion_rank is None else _counts("occasion_rank", occasion_rank, data.n_occasions)
        )
        return cls(data, sizes, items, occasions, intercept)

    def candidates(
        self, n_components: int, family: tuple[str, str], all_ranks: bool = False
    ) -> list[Candidate]:
        """Return the candidates of one size and family; those that are the same model come out equal."""
        correlations, variances = family
        if n_components == 1 or self.data.n_categories.max() == 2:
            variances = "equal"
        if n_components == 1 and correlations == "varying":
            correlations = "equal"
        n_free_means = n_components - self.intercept
        if self.data.n_occasions == 1 or n_free_means == 0:
            return [Candidate(n_components, correlations, variances)]
        most = MOST_RANK if all_ranks else FIRST_RANK
        ranks = list(
            product(
                self.item_ranks or range(1, min(most, self.data.n_items) + 1),
                self.occasion_ranks or range(1, min(most, self.data.n_occasions) + 1),
            )
        )
        # Ranks that the user named are listed, even if skipped.
        if not (self.item_ranks and self.occasion_ranks):
            identified = [(q, s) for q, s in ranks if q <= s * n_free_means and s <= q * n_free_means]
            ranks = identified or ranks[-1:]
            if not all_ranks:
                named = {(self.item_ranks and q, self.occasion_ranks and s): (q, s) for q, s in ranks}
                ranks = list(named.values())
        return [Candidate(n_components, correlations, variances, q, s) for q, s in ranks]
