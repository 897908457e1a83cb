"""A study's design: its cells, its estimators and its seed."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bayes_ordmix.errors import InputError
from bayes_ordmix.options import as_list, check_count, check_keys
from bayes_ordmix.simulate import Mixture, appendix_c_mixture
from bayes_ordmix.simulate.geometry import APPENDIX_C
from bayes_ordmix.study.cell import grid_cells, grid_levels
from bayes_ordmix.study.estimators import make_estimator

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
MAX_CELLS = 100_000
MAX_REPETITIONS = 100_000
MIXTURE_KEYS = ("weights", "means", "covariances")


class Design:
    """What a study simulates and what it fits. The parameters are the keys of a design file.

    Parameters
    ----------
    grid : dict or list of dict
        Levels of the arguments of `simulate.ordinal_mixture`, all crossed. Several grids are joined.
    estimators : dict
        Each estimator's name and its options, with ``model`` either ``"em"`` or ``"latent"``.
    repetitions : int
        Data sets per cell. Every estimator sees the same ones.
    seed : int
    mixtures : dict, optional
        Names, each with ``weights``, ``means`` and ``covariances``, for a grid's ``mixture`` factor.
    """

    def __init__(
        self,
        grid: Mapping[str, Any] | list[Mapping[str, Any]],
        estimators: Mapping[str, Mapping[str, Any]],
        repetitions: int = 100,
        seed: int = 0,
        mixtures: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        check_count("repetitions", repetitions, 1, MAX_REPETITIONS)
        check_count("seed", seed, 0, 2**63)
        if not isinstance(estimators, Mapping) or not estimators:
            raise InputError('The design names no estimator. Under [estimators], add EEE = { model = "em" }.')
        if not isinstance(mixtures, Mapping | None):
            raise InputError(f"mixtures is {mixtures!r}. Define each in a table, [mixtures.NAME].")
        self.repetitions, self.seed = repetitions, seed
        self.estimators = {name: make_estimator(name, options) for name, options in estimators.items()}
        self._defined_mixtures = {name: _mixture(name, table) for name, table in (mixtures or {}).items()}
        self.mixtures = {name: appendix_c_mixture(name) for name in APPENDIX_C} | self._defined_mixtures
        self._grids = [grid_levels(table) for table in as_list("grid", grid)]
        size = sum(math.prod(map(len, levels.values())) for levels in self._grids)
        if size > MAX_CELLS:
            raise InputError(f"The grid has {size:,} cells; the limit is {MAX_CELLS:,}. Cross fewer levels.")
        cells = (cell for levels in self._grids for cell in grid_cells(levels, self.mixtures))
        self.cells = list(dict.fromkeys(cells))

    @classmethod
    def read(cls, source: str | Path, **changes: Any) -> Design:
        """Read a TOML file or a preset (``paper``, ``appendix_c``, ``quick``); keywords replace its keys."""
        try:
            with PRESETS.get(str(source), Path(source)).open("rb") as file:
                table = tomllib.load(file) | changes
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot read the design {source}: {error}. Give a TOML file or one of {', '.join(PRESETS)}."
            ) from error
        check_keys(table, ("grid", "estimators", "repetitions", "seed", "mixtures"), "The design")
        return cls(table.pop("grid", []), table.pop("estimators", {}), **table)

    def to_dict(self) -> dict[str, Any]:
        """The design as plain data, with the estimators' defaults filled in."""
        return {
            "grid": self._grids,
            "estimators": {name: asdict(estimator) for name, estimator in self.estimators.items()},
            "repetitions": self.repetitions,
            "seed": self.seed,
            "mixtures": {
                name: {key: getattr(mixture, key).tolist() for key in MIXTURE_KEYS}
                for name, mixture in self._defined_mixtures.items()
            },
        }

    def differences(self, other: Design) -> list[str]:
        """The parts whose change forbids pooling results. More repetitions only add to them."""
        mine, theirs = self.to_dict(), other.to_dict()
        changed = [part for part in ("estimators", "seed", "mixtures") if mine[part] != theirs[part]]
        return changed if set(self.cells) == set(other.cells) else ["grid", *changed]

    @property
    def n_fits(self) -> int:
        return len(self.cells) * self.repetitions * len(self.estimators)

    def __repr__(self) -> str:
        return (
            f"Design({len(self.cells):,} cells × {self.repetitions} repetitions × "
            f"{', '.join(self.estimators)}: {self.n_fits:,} fits)"
        )


def _mixture(name: str, table: Mapping[str, Any]) -> Mixture:
    check_keys(table, MIXTURE_KEYS, f"[mixtures.{name}]")
    try:
        weights, means, covariances = (np.array(table[key], float) for key in MIXTURE_KEYS)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"[mixtures.{name}] needs arrays of numbers for {', '.join(MIXTURE_KEYS)}."
        ) from error
    return Mixture(weights, means, covariances)
