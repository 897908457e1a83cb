"""A fit with its tables, as the report's sections see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from ..results.presentation import PresentedFit
from .blocks import Block, by_class, picture, table, with_intervals

MOST_PLOTTED_VARIABLES = 40


@dataclass(frozen=True)
class Subject:
    """Its methods yield nothing for a table that the fit does not have."""

    fit: PresentedFit
    tables: dict[str, pd.DataFrame]
    ci_prob: float

    def picture(self, caption: str, plot: Callable[..., Any], *arguments: Any, **options: Any) -> Block:
        level = {"ci_prob": self.ci_prob} if "ci_prob" in signature(plot).parameters else {}
        return picture(caption, plot, self.fit, *arguments, **options, **level)

    def by_class(self, name: str, caption: str, estimate: str = "mean", digits: int = 2) -> Iterator[Block]:
        """Lay a table out with a column for each component."""
        if name in self.tables:
            titles = dict(zip(self.fit.labels.tolist(), self.fit.titles, strict=True))
            yield by_class(caption, self.tables[name], titles, estimate, digits)

    def by_row(
        self, name: str, caption: str, estimate: str = "mean", keep: tuple[str, ...] = ()
    ) -> Iterator[Block]:
        """Lay a table out as it is, with each interval in one cell."""
        if name in self.tables:
            whole = self.tables[name]
            yield table(
                caption, whole[list(keep)].assign(estimate=with_intervals(whole, estimate).to_numpy())
            )

    def leading_items(self, most: int, *kinds: str) -> list[str]:
        """Return the items of these kinds that separate the classes best, in the data's order."""
        data = self.fit.data
        shares = (
            self.tables["separation"]["mean"].to_numpy()[: data.n_items]
            if "separation" in self.tables
            else np.zeros(data.n_items)
        )
        places = [
            place for place in np.argsort(-shares, kind="stable") if data.kinds[data.items[place]] in kinds
        ]
        return [data.items[place] for place in sorted(places[:most])]

    def item_picture(self, caption: str, plot: Callable[..., Any], *kinds: str) -> Iterator[Block]:
        """Plot as many items of these kinds as fit, and say if some are left out."""
        items = self.leading_items(
            max(1, MOST_PLOTTED_VARIABLES // self.fit.observations.n_occasions), *kinds
        )
        if (count := sum(kind in kinds for kind in self.fit.data.kinds.values())) > len(items):
            which = "those that separate the classes best" if "separation" in self.tables else "the first"
            caption += f" Shown are {len(items)} of {count} items: {which}."
        if items:
            yield self.picture(caption, plot, items=items)
