"""The choice of the number of classes."""

import numpy as np
from matplotlib.axes import Axes

from ..results.choice import Choice
from . import style

_LINEAR_RANGE = 10  # nats; beyond it the axis is logarithmic, as poor candidates lie thousands below


def selection(choice: Choice, *, ax: Axes | None = None) -> Axes:
    """Plot the elpd, less the best, against the number of classes, and ring the choice.

    There is a line for uncorrelated items, for factors and for free correlations, with and without a response
    style. It passes through the best of each size, and the others are faint. Bars are one standard error.
    """
    table = choice.table.dropna(subset="elpd_diff")
    within = np.select(
        [table["factors"] > 0, table["correlations"] == "zero"],
        ["factors", "uncorrelated items"],
        "free correlations",
    )
    families = table.groupby(within + np.where(table["response_style"], ", style", ""))
    ax = style.canvas(ax, 9, 4.2)
    handles, names = [], []
    for number, (family, members) in enumerate(families):
        look, places = (
            style.series_style(number),
            members["n_components"] + style.offsets(len(families), 0.3)[number],
        )
        best = members.groupby("n_components")["elpd_diff"].idxmax()
        gaps, errors = members["elpd_diff"], members["dse"]
        ax.vlines(places[best], (gaps - errors)[best], (gaps + errors)[best], color=look["color"])
        handles += ax.plot(places[best], gaps[best], **look)
        ax.plot(places.drop(best), gaps.drop(best), **style.series_style(number, linestyle="none", alpha=0.4))
        names.append(str(family))
        if members["chosen"].any():
            chosen = places[members["chosen"]], gaps[members["chosen"]]
    handles += ax.plot(*chosen, "o", markersize=14, color="black", markerfacecolor="none")
    ax.axhline(0, color="0.6", linewidth=0.8, zorder=0)
    ax.set_yscale("symlog", linthresh=_LINEAR_RANGE)
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.set_ylim(1.5 * min((table["elpd_diff"] - table["dse"]).min(), -_LINEAR_RANGE), _LINEAR_RANGE / 2)
    ax.set_xticks(sorted(set(table["n_components"])))
    ax.set(xlabel="Number of classes", ylabel="elpd less the best, ± 1 SE (log scale below −10)")
    style.side_legend(ax, handles, [*names, "chosen"])
    return ax
