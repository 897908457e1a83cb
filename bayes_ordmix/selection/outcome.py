"""What `select` returns."""

from typing import TYPE_CHECKING

from ..api.fit import BayesianFit
from ..results.choice import Choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Selection(Choice):
    __doc__ = Choice.__doc__

    best: BayesianFit

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each family's elpd against the number of components, and mark the choice."""
        from ..plots import selection

        return selection(self, ax=ax)
