"""The models that a search may try."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from ..limits import MAX_COMPONENTS

FIRST_RANK, MOST_RANK = 2, 3  # unnamed ranks are searched up to the second, after K is chosen at the first
KINDS = LATENT_CLASSES, FACTOR_MODEL, FACTOR_MIXTURE = "latent classes", "factor model", "factor mixture"


class Family(NamedTuple):
    """The covariances within classes. With no factors, correlations that are not zero are free."""

    correlations: str
    variances: str
    factors: int = 0

    @classmethod
    def of_factors(cls, factors: int) -> Family:
        """Return the simplest family with this many factors."""
        return cls("equal" if factors else "zero", "equal", factors)

    def is_like(self, other: Family) -> bool:
        """Whether the two differ at most in what varies over classes."""
        return (self.factors, self.correlations == "zero") == (other.factors, other.correlations == "zero")


UNCORRELATED, FREE, ALL_VARYING = Family.of_factors(0), Family("equal", "equal"), Family("varying", "varying")


class Candidate(NamedTuple):
    """One model to fit. Two-way candidates, and those with no class differences, have no ranks."""

    n_components: int
    family: Family
    response_style: bool = False
    item_rank: int | None = None
    occasion_rank: int | None = None
    stationary: bool = False
    stable_trait: bool = False

    @property
    def kind(self) -> str:
        """Free correlations count as all the factors that there could be."""
        if self.family.correlations == "zero":
            return LATENT_CLASSES
        return FACTOR_MODEL if self.n_components == 1 else FACTOR_MIXTURE


@dataclass(frozen=True)
class Space:
    """What may be tried. Families and ranks that are None are the search's to choose.

    Attributes
    ----------
    open_ended : bool
        Whether there may be more classes than in `sizes`.
    shape : tuple of int
        The numbers of items and occasions.
    binary : bool
        Whether every item is, so that none shows a variance.
    stationaries, traits : tuple of bool
        The settings to try where persons move between classes. `candidates` takes the first of each.
    """

    sizes: list[int]
    families: list[Family] | None
    styles: tuple[bool, ...]
    shape: tuple[int, int]
    binary: bool
    open_ended: bool = False
    item_ranks: list[int] | None = None
    occasion_ranks: list[int] | None = None
    intercept: bool = True
    stationaries: tuple[bool, ...] = (False,)
    traits: tuple[bool, ...] = (False,)
    measured: bool = False  # whether some item is continuous

    def allows(self, n_components: int) -> bool:
        return n_components in self.sizes or (self.open_ended and 1 <= n_components <= MAX_COMPONENTS)

    def candidates(
        self, n_components: int, family: Family, style: bool, all_ranks: bool = False
    ) -> list[Candidate]:
        """Return the candidates of one size and family; those that are the same model come out equal."""
        if n_components == 1 or self.binary:
            family = family._replace(variances="equal")
        if n_components == 1 and family.correlations == "varying":
            family = family._replace(correlations="equal")
        n_free_means = n_components - self.intercept
        if self.shape[1] == 1 or n_free_means == 0:
            stationary = self.stationaries[0] and (n_components > 1 or len(self.stationaries) == 1)
            return [Candidate(n_components, family, style, None, None, stationary, self.traits[0])]
        most = MOST_RANK if all_ranks else FIRST_RANK
        ranks = list(
            product(
                self.item_ranks or range(1, min(most, self.shape[0]) + 1),
                self.occasion_ranks or range(1, min(most, self.shape[1]) + 1),
            )
        )
        # Ranks that the user named are listed, even if skipped.
        if not (self.item_ranks and self.occasion_ranks):
            identified = [(q, s) for q, s in ranks if q <= s * n_free_means and s <= q * n_free_means]
            ranks = identified or ranks[-1:]
            if not all_ranks:
                named = {(self.item_ranks and q, self.occasion_ranks and s): (q, s) for q, s in ranks}
                ranks = list(named.values())
        return [Candidate(n_components, family, style, q, s) for q, s in ranks]
