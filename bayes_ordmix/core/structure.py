"""What the components share and how their means are built."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from ..errors import NotIdentifiedError
from ..kernels.style import NODES
from ..limits import MAX_COMPONENTS
from ..options import check_choice, check_count
from .mixture import N_TRAIT_NODES, Kinds

CORRELATIONS = ("zero", "equal", "varying")
VARIANCES = ("equal", "varying")
_MOST_FOR_MATRICES = 50  # variables


@dataclass(frozen=True)
class Structure:
    """The shape of a mixture. A two-way model has one occasion, full ranks and an intercept."""

    n_categories: tuple[int, ...]
    n_occasions: int
    n_components: int
    correlations: str
    variances: str
    item_rank: int
    occasion_rank: int
    intercept: bool = True
    unasked: tuple[int, ...] = ()  # the variables that nobody answered
    separable: bool = True  # over items and occasions, as a Kronecker product
    n_factors: int = 0  # with none, any correlations are free
    scales: tuple[tuple[int, ...], ...] = ()  # each factor's items, unless every item loads on all
    styled: bool = False
    continuous: tuple[int, ...] = ()  # items
    nominal: tuple[int, ...] = ()
    n_waves: int = 1  # with more, persons move between classes, and all else describes a single wave
    stationary: bool = False
    traited: bool = False

    def __post_init__(self) -> None:
        check_count("n_components", self.n_components, most=MAX_COMPONENTS)
        check_choice("correlations", self.correlations, CORRELATIONS)
        check_choice("variances", self.variances, VARIANCES)

    @property
    def n_items(self) -> int:
        return len(self.n_categories)

    @property
    def n_variables(self) -> int:
        return self.n_items * self.n_occasions

    @property
    def n_cuts(self) -> np.ndarray:
        return np.array(self.n_categories) - 1

    @cached_property
    def kinds(self) -> Kinds | None:
        """None if every item is ordinal."""
        if not (self.continuous or self.nominal):
            return None
        ordinal = ~np.isin(range(self.n_items), self.continuous + self.nominal)
        nominal = self.of_variables(self.nominal)
        rows, columns = np.tril_indices(self.n_variables, -1)
        linked = ~(nominal[rows] | nominal[columns]) if self.kronecker and self.nominal else None
        return Kinds(self.n_cuts * ordinal, np.flatnonzero(nominal).reshape(self.n_occasions, -1), linked)

    def of_variables(self, items: tuple[int, ...]) -> np.ndarray:
        """Return which variables are these items."""
        return np.tile(np.isin(range(self.n_items), items), self.n_occasions)

    @property
    def gaussian(self) -> np.ndarray:
        """Which items have a latent variable, with a mean and correlations: all but the nominal ones."""
        return ~np.isin(range(self.n_items), self.nominal)

    @property
    def tilts_shape(self) -> tuple[int, int, int]:
        return self.n_components, len(self.nominal), max(self.n_categories)

    @property
    def n_boxes(self) -> int:
        """The Gaussians that a likelihood sums over: each class, at each node of a style and a trait."""
        return self.n_components * (len(NODES) if self.styled else 1) * (N_TRAIT_NODES if self.traited else 1)

    def markov_shapes(self, n_covariates: int) -> dict[str, tuple[int, ...]]:
        """Return those of the first four fields of a `Markov`."""
        size, steps = self.n_components, 1 if self.stationary else self.n_waves - 1
        return {
            "logits": (size,),
            "effects": (size, n_covariates),
            "moves": (size, size, steps),
            "move_effects": (size, size, n_covariates),
        }

    @property
    def kronecker(self) -> bool:
        return self.separable and self.n_occasions > 1

    @property
    def n_free_means(self) -> int:
        return self.n_components - self.intercept

    @property
    def sampled_ranks(self) -> tuple[int, int]:
        """The ranks as sampled. One that restricts nothing is raised to full, so its way needs no chart."""
        items, occasions = self.item_rank, self.occasion_rank
        forms = [(items, occasions)]
        if 0 < items == occasions * self.n_free_means:
            forms.append((self.n_items - len(self.nominal), occasions))
        if 0 < occasions == items * self.n_free_means:
            forms.append((items, self.n_occasions))
        return max(forms, key=prod)

    @property
    def correlated(self) -> bool:
        return self.correlations != "zero" and (self.n_items - len(self.nominal)) * self.n_occasions > 1

    @property
    def differs_in_correlations(self) -> bool:
        """Between classes. With factors, unique variances that differ make correlations differ too."""
        return self.correlations == "varying" or (self.n_factors > 0 and self.variances == "varying")

    @property
    def free_loadings(self) -> np.ndarray:
        """Which items load on which factors, as (items, factors)."""
        scales = self.scales or [range(self.n_items)] * self.n_factors
        return np.array([np.isin(range(self.n_items), items) & self.gaussian for items in scales]).T.copy()

    def merged(self) -> Structure:
        """Return the covariances that describe sets of classes, whose differences make items correlate."""
        correlations = "zero" if self.variances_only else "varying"
        return replace(self, correlations=correlations, variances="varying", n_factors=0, scales=())

    @property
    def asked(self) -> np.ndarray:
        """Which items were answered on which occasion, as (occasions, items)."""
        return ~np.isin(np.arange(self.n_variables), self.unasked).reshape(self.n_occasions, -1)

    @property
    def occasion_shares(self) -> np.ndarray:
        """Each occasion's share in each item's margin, as (occasions, items)."""
        asked = self.asked | ~self.asked.any(axis=0)
        return asked / asked.sum(axis=0)

    @property
    def variances_only(self) -> bool:
        """Whether draws hold the items' variances in place of large matrices that say no more."""
        implied = not self.correlated or (self.n_factors > 0 and self.n_occasions == 1)
        return implied and self.n_variables > _MOST_FOR_MATRICES

    @property
    def values_per_draw(self) -> int:
        """Roughly how many numbers a draw takes to store."""
        per_variable = self.n_variables
        if self.variances_only:
            per_variable = 2 + max(self.n_categories) + self.n_factors
        return self.n_components * self.n_variables * per_variable


def choose_ranks(
    n_items: int, n_occasions: int, n_free_means: int, item_rank: int | None, occasion_rank: int | None
) -> tuple[int, int]:
    """Return the Tucker2 ranks, taking the largest for None; refuse those that K cannot identify.

    `n_free_means` is K - 1 with the intercept and K without it.
    """
    if item_rank is not None:
        item_rank = check_count("item_rank", item_rank, most=n_items)
    if occasion_rank is not None:
        occasion_rank = check_count("occasion_rank", occasion_rank, most=n_occasions)
    items = item_rank or min(n_items, (occasion_rank or n_occasions) * n_free_means)
    occasions = occasion_rank or min(n_occasions, items * n_free_means)
    for name, rank, other, other_rank in (
        ("item_rank", items, "occasion_rank", occasions),
        ("occasion_rank", occasions, "item_rank", items),
    ):
        if rank > other_rank * n_free_means:
            remedy = f"With {other}={other_rank}, the largest {name} is {other_rank * n_free_means}: lower it"
            if n_free_means == 0:
                remedy = (
                    "One component has no class differences, so the largest rank is 0: leave both at None"
                )
            raise NotIdentifiedError(
                f"This many components cannot identify {name}={rank}. {remedy}, or raise n_components."
            )
    return items, occasions
