"""How persons move between classes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..results.presentation import PresentedFit
from . import style

_GAP, _BAR = 0.025, 0.06  # between the classes' bars; half their width
_LEAST_LABELLED = 0.04


def flows(fit: PresentedFit, *, ax: Axes | None = None) -> Axes:
    """Plot the classes' shares on each occasion as bars, and moves as bands in their origin's colour."""
    size, occasions = fit.n_components, fit.data.occasions or []
    steps = fit.transitions()["mean"].to_numpy().reshape(-1, size, size)
    shares = fit.occasion_shares()["mean"].to_numpy().reshape(size, -1).T
    tops = np.cumsum(shares, axis=1) - shares + _GAP * np.arange(size)
    colours = [style.series_style(k)["color"] for k in range(size)]
    ax = style.canvas(ax, min(3.5 + 1.8 * len(occasions), 14), 4.8)
    along = np.linspace(0, 1, 30)
    ease = along**2 * (3 - 2 * along)
    for step, moved in enumerate(steps * shares[:-1, :, None]):
        starts = tops[step, :, None] + np.cumsum(moved, axis=1) - moved
        ends = tops[step + 1] + np.cumsum(moved, axis=0) - moved
        for (left, entered), width in np.ndenumerate(moved):
            edge = starts[left, entered] + (ends[left, entered] - starts[left, entered]) * ease
            places = step + _BAR + (1 - 2 * _BAR) * along
            ax.fill_between(places, edge, edge + width, color=colours[left], alpha=0.35, linewidth=0)
    for (when, k), share in np.ndenumerate(shares):
        ax.bar(when, share, 2 * _BAR, tops[when, k], color=colours[k])
        if share >= _LEAST_LABELLED:
            box = {"facecolor": "white", "linewidth": 0, "pad": 1.5}
            ax.text(
                when, tops[when, k] + share / 2, f"{share:.0%}", ha="center", va="center", size=8, bbox=box
            )
    ax.set_xticks(range(len(occasions)), [style.plain(when) for when in occasions])
    ax.set(xlabel="Occasion", yticks=[], ylim=(1 + _GAP * size, -_GAP))
    ax.spines["left"].set_visible(False)
    style.side_legend(ax, [Patch(color=colour) for colour in colours], list(map(style.plain, fit.titles)))
    return ax
