"""Results as text for a terminal."""

import sys
from textwrap import shorten
from typing import TYPE_CHECKING

from .wording import as_options

if TYPE_CHECKING:
    import pandas as pd

    from ..api.fit import BayesianFit
    from ..baseline import BaselineFit
    from ..selection import Selection


def wants_progress() -> bool:
    return sys.stderr.isatty()


def show(title: str, *parts: str) -> None:
    """Print a section, at once: the next one may be minutes away."""
    print(title, "-" * len(title), *parts, "", sep="\n", flush=True)


def table_text(table: "pd.DataFrame", decimals: int = 2, index: bool = True) -> str:
    return table.to_string(float_format=f"{{:.{decimals}f}}".format, na_rep="-", index=index)


def selection_text(choice: "Selection") -> str:
    skipped = choice.table["status"].str.startswith("skipped")
    table = choice.table[~skipped].convert_dtypes()
    table["chosen"] = table["chosen"].map({True: "<==", False: ""})
    table = table.astype({name: float for name in table.select_dtypes("Float64")})
    left_out = choice.table[skipped].assign(status=choice.table["status"].str.partition(". ")[0])
    reasons = [
        f"K={','.join(map(str, sizes.unique()))}, {key[0]} correlations, {key[1]} variances: {key[2]}"
        for key, sizes in left_out.groupby(["correlations", "variances", "status"], sort=False)[
            "n_components"
        ]
    ]
    legend = [f"  {column}: {meaning}" for column, meaning in choice.legend.items()]
    shown = table_text(table.rename(columns={"n_components": "K"}), index=False).replace("<NA>", "   -")
    return "\n".join([shown, *map(as_options, reasons), *legend, choice.rule, *map(as_options, choice.notes)])


def model_text(fit: "BayesianFit") -> str:
    covariates = [
        f"Covariate {name}: " + ("numeric" if levels is None else f"categorical ({', '.join(levels)})")
        for name, levels in fit.model.coding.levels.items()
    ]
    return "\n".join(
        [
            f"{fit.model.describe()}, fitted by {fit.settings.method}",
            as_options(f"Likelihood: {fit.likelihood} ({fit.diagnostics.likelihood_reason})"),
            *covariates,
            fit.mode_note,
        ]
    )


def show_classes(fit: "BayesianFit") -> None:
    """Print the class sizes and profiles, and the effects of any covariates."""
    from ..data.description import unclassified

    notes = [unclassified(fit.data), f"Entropy: {fit.entropy():.2f}" if fit.n_components > 1 else ""]
    sizes = fit.class_sizes().rename_axis("class").reset_index().rename(columns={"mean": "share"})
    show("Class sizes, with 90% intervals", table_text(sizes, 3, index=False), *filter(None, notes))
    scores = fit.expected_scores()["mean"]
    profiles = scores.unstack("component").reindex(scores.index.droplevel("component").unique())
    labels = {item: f"{item} {shorten(label, 40)}" for item, label in fit.data.item_labels.items()}
    profiles = profiles.rename(index=labels, level="item").add_prefix("class ").rename_axis(columns=None)
    show("Class profiles: the expected answer, in the item's codes", table_text(profiles))
    structure = fit.model.structure
    if fit.n_components > 1 and "varying" in (structure.correlations, structure.variances):
        show("Within classes: averages on the latent scale", table_text(_spreads(fit), index=False))
    if "covariate_effects" in fit._reported:
        odds = fit.odds_ratios()[["odds_ratio", "lower", "upper"]].rename_axis(index={"component": "class"})
        show("Odds ratios against class 0, with 90% intervals", table_text(odds, 3))


def _spreads(fit: "BayesianFit") -> "pd.DataFrame":
    """Each class's mean SD and correlation, which is where classes with like profiles differ."""
    import numpy as np
    import pandas as pd

    covariances = fit.mean_mixture.covariances()
    sds = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    first, second = np.triu_indices(sds.shape[1], 1)
    correlations = covariances[:, first, second] / (sds[:, first] * sds[:, second])
    return pd.DataFrame({"class": range(len(sds)), "sd": sds.mean(1), "correlation": correlations.mean(1)})


def baseline_name(baseline: "BaselineFit") -> str:
    return f"EM + BIC ({baseline.covariance}), K={baseline.n_components}"


def comparison_text(comparison: "pd.DataFrame") -> str:
    columns = [name for name in ("elpd", "se", "p", "elpd_diff", "dse") if name in comparison]
    doubts = "".join(
        f"\nDoubt about {name}: {doubt}." for name, doubt in comparison["diag_elpd"].items() if doubt
    )
    return (
        f"{table_text(comparison[columns], 1)}\n"
        "elpd: leave-one-out log probability of all response patterns; higher is better.\n"
        f"p: effective parameters. dse: standard error of the difference from the best.{doubts}"
    )
