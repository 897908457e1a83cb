"""One condition of a study, and the cells that a grid spans."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np

from bayes_ordmix.errors import InputError
from bayes_ordmix.options import as_list, check_flag, check_keys
from bayes_ordmix.simulate import Mixture, Simulation, equal_kl_mixture, from_mixture
from bayes_ordmix.simulate.sampling import check_drawable, check_style, check_trait
from bayes_ordmix.simulate.two_way import check_thresholding

CONTINUOUS = "continuous"
EQUAL_KL = "equal_kl"
# A named mixture fixes these itself.
GEOMETRY = ("n_items", "n_components", "kl", "weights", "correlation", "factors", "design_seed")
_REALS = ("kl", "correlation", "skew", "missing", "response_style")
# These name a cell only where they are in use, so that the cells of a saved study keep their keys.
_OPTIONAL = {"factors": 0, "trait": "normal", "response_style": 0.0}


@dataclass(frozen=True)
class Cell:
    """The arguments of `simulate.ordinal_mixture`, or a named mixture and how it is observed."""

    n_persons: int = 1000
    n_items: int = 10
    n_categories: int | str = 5
    n_components: int = 3
    kl: float = 3.5
    weights: tuple[float, ...] | None = None
    correlation: float = 0.0
    skew: float = 0.0
    missing: float = 0.0
    random_classes: bool = False
    fixed_thresholds: bool = False
    design_seed: int = 0
    mixture: str = EQUAL_KL
    factors: int = 0
    trait: str = "normal"
    response_style: float = 0.0

    @cached_property
    def key(self) -> str:
        """Names the cell by its content, so that its data do not depend on the rest of the grid."""
        content = dict(entry for entry in asdict(self).items() if entry not in _OPTIONAL.items())
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]

    @property
    def category_count(self) -> Any:
        return None if self.n_categories == CONTINUOUS else self.n_categories

    def population(self, mixtures: Mapping[str, Mixture]) -> Mixture:
        if self.mixture != EQUAL_KL:
            return mixtures[self.mixture]
        return _equal_kl_mixture(**{name: getattr(self, name) for name in GEOMETRY})

    def simulate(self, population: Mixture, random_seed: np.random.SeedSequence) -> Simulation:
        return from_mixture(
            population,
            self.n_persons,
            self.category_count,
            trait=self.trait,
            response_style=self.response_style,
            skew=self.skew,
            missing=self.missing,
            random_classes=self.random_classes,
            fixed_thresholds=self.fixed_thresholds,
            random_seed=random_seed,
        )


FACTORS = tuple(field.name for field in fields(Cell))
_equal_kl_mixture = lru_cache(maxsize=1024)(equal_kl_mixture)


def grid_levels(grid: Mapping[str, Any]) -> dict[str, list]:
    """Each factor's levels. One list of numbers is one level of ``weights``."""
    check_keys(grid, FACTORS, "[grid]")
    levels = {name: as_list(name, value) for name, value in grid.items()}
    for name, values in levels.items():
        if name == "weights":
            nested = values if isinstance(values[0], list | tuple) else [values]
            levels[name] = [
                tuple(map(float, _plain(name, as_list(name, level), int | float))) for level in nested
            ]
        else:
            _plain(name, values, int | float | str)
    return levels


def _plain(name: str, values: list, kind: Any) -> list:
    for value in values:
        if not isinstance(value, kind):
            raise InputError(f"{name} holds {value!r}. Give one level, or a plain list of levels.")
    return values


def grid_cells(levels: Mapping[str, list], mixtures: Mapping[str, Mixture]) -> Iterator[Cell]:
    """Every combination of the levels, checked."""
    for combination in product(*levels.values()):
        cell = Cell(**dict(zip(levels, combination, strict=True)))
        if cell.mixture != EQUAL_KL:
            cell = _describe_named(cell, levels, mixtures)
        check_drawable(cell.population(mixtures), cell.n_persons)
        check_thresholding(cell.category_count, cell.skew, cell.missing)
        check_trait(cell.population(mixtures), cell.trait)
        check_style(cell.response_style, 0.0, cell.category_count)
        check_flag("random_classes", cell.random_classes)
        check_flag("fixed_thresholds", cell.fixed_thresholds)
        # 2 and 2.0 are one level, with one key.
        reals: dict[str, Any] = {name: float(getattr(cell, name)) for name in _REALS}
        yield replace(cell, **reals)


def _describe_named(cell: Cell, levels: Mapping[str, list], mixtures: Mapping[str, Mixture]) -> Cell:
    if cell.mixture not in mixtures:
        raise InputError(
            f"There is no mixture {cell.mixture!r}. Choose from {', '.join([EQUAL_KL, *mixtures])}, "
            "or define it under [mixtures]."
        )
    if fixed := [name for name in GEOMETRY if name in levels]:
        raise InputError(
            f"The mixture {cell.mixture!r} fixes {', '.join(fixed)}. Remove that from its [grid]."
        )
    mixture = mixtures[cell.mixture]
    check_drawable(mixture, cell.n_persons)
    size = mixture.n_components
    average_kl = mixture.kl_divergences()[~np.eye(size, dtype=bool)].sum() / max(size * (size - 1), 1)
    return replace(cell, n_items=mixture.n_items, n_components=size, kl=float(f"{average_kl:.2g}"))
