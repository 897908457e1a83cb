"""Results as text for a terminal."""

import sys
from textwrap import fill, shorten
from typing import TYPE_CHECKING

from .wording import as_options

if TYPE_CHECKING:
    import pandas as pd

    from ..api.fit import BayesianFit
    from ..api.selecting import Selection
    from ..baseline import BaselineFit

_WIDTH = 100
_NOT_PRINTED = [  # selection.csv and the report have them
    *("kind", "best_of_kind", "waic", "starts_at_best", "n_starts", "log_likelihood", "aic", "adjusted_bic"),
    *("class_sizes", "assignment", "persons_per_parameter"),
]


def wants_progress() -> bool:
    return sys.stderr.isatty()


def show(title: str, *parts: str) -> None:
    """Print a section, at once: the next one may be minutes away."""
    print(title, "-" * len(title), *parts, "", sep="\n", flush=True)


def table_text(table: "pd.DataFrame", decimals: int = 2, index: bool = True) -> str:
    return table.to_string(float_format=f"{{:.{decimals}f}}".format, na_rep="-", index=index)


def selection_text(choice: "Selection") -> str:
    skipped = choice.table["status"].str.startswith("skipped")
    left_out = choice.table[skipped].assign(status=choice.table["status"].str.partition(". ")[0])
    reasons = [
        f"K={','.join(map(str, sizes.unique()))}, {key[0]} correlations, {key[1]} variances: {key[2]}"
        for key, sizes in left_out.groupby(["correlations", "variances", "status"], sort=False)[
            "n_components"
        ]
    ]
    every = choice.table[~skipped].drop(columns=_NOT_PRINTED)
    legend = [f"  {column}: {meaning}" for column, meaning in choice.legend.items() if column in every]
    return "\n".join([_candidates(every), *map(as_options, reasons), *legend, prose(choice.rule)])


def _candidates(rows: "pd.DataFrame") -> str:
    table = rows.convert_dtypes()
    table["chosen"] = table["chosen"].map({True: "<==", False: ""})
    for name in table.select_dtypes("boolean"):
        table[name] = table[name].map({True: "yes", False: "no"})
    table = table.astype({name: float for name in table.select_dtypes("Float64")})
    names = {"n_components": "K", "response_style": "style", "n_groups": "groups"}
    return table_text(table.rename(columns=names), index=False).replace("<NA>", "   -")


def rivals_text(choice: "Selection") -> str:
    return "\n".join([_candidates(choice.rivals.reset_index()), *map(prose, choice.notes)])


def prose(text: str) -> str:
    return fill(as_options(text), _WIDTH, break_on_hyphens=False)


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
            *filter(None, [prose(fit.model.coding.note)]),
        ]
    )


def show_findings(fit: "BayesianFit", ci_prob: float = 0.9) -> None:
    """Print the groups, then what varies within them, and then any classes that they are made of."""
    groups = fit.by_group()
    if fit.n_groups > 1:
        show_components(groups, ci_prob)
    if fit.model.structure.n_factors:
        loadings = _by_item(fit, fit.factor_loadings()["mean"], "factor")
        shown = loadings.where(fit.model.structure.free_loadings)
        show(
            "Factors: standardised loadings",
            table_text(shown if fit.model.structure.scales else shown.add_prefix("factor ")),
        )
    if fit.model.structure.styled:
        show(
            f"Response style, {_level(ci_prob)}",
            table_text(fit.response_style(ci_prob=ci_prob).rename_axis(None)),
        )
    if fit.n_groups == 1 or groups is not fit:
        show_components(fit, ci_prob)
    if fit.n_components > 1:
        pairs = fit.class_pairs().rename_axis(["class", "other"]).reset_index()
        show("How the classes differ", table_text(pairs.drop(columns=["valley", "p_separate"]), index=False))


def show_components(fit: "BayesianFit", ci_prob: float) -> None:
    """Print the sizes and profiles of the classes or groups, and the effects of any covariates."""
    from ..data.description import unclassified

    unit, title = fit.unit, fit.unit.title()
    notes = [unclassified(fit.data), f"Entropy: {fit.entropy():.2f}" if fit.n_components > 1 else ""]
    sizes = fit.class_sizes(ci_prob=ci_prob).rename_axis(unit).reset_index().rename(columns={"mean": "share"})
    show(f"{title} sizes, {_level(ci_prob)}", table_text(sizes, 3, index=False), *filter(None, notes))
    prefix, kinds = "" if fit.names else f"{unit} ", set(fit.data.kinds.values())
    if kinds != {"nominal"}:
        profiles = _by_item(fit, fit.expected_scores()["mean"], "component").add_prefix(prefix)
        show(f"{title} profiles: the expected answer, in the item's codes", table_text(profiles))
    if "nominal" in kinds:
        shares = fit.response_probabilities()["mean"]
        shares = shares[[fit.data.kinds[item] == "nominal" for item in shares.index.get_level_values("item")]]
        show(
            "Nominal items: each category's probability",
            table_text(_by_item(fit, shares, "component").add_prefix(prefix)),
        )
    if fit.moving and fit.n_components > 1:
        moves = fit.transitions()["mean"].rename_axis(["from", "to", unit, "component"])
        table = (
            moves.unstack()
            .reindex(moves.index.droplevel(-1).unique(), columns=fit.labels)
            .rename_axis(columns=None)
        )
        show("Transitions: the probability of each next one", table_text(table.add_prefix(f"to {prefix}")))
        show(f"The commonest paths, {_level(ci_prob)}", table_text(fit.common_paths(ci_prob=ci_prob), 3))
    if "covariate_effects" in fit._reported:
        odds = fit.odds_ratios(ci_prob=ci_prob)[["odds_ratio", "lower", "upper"]].rename_axis(
            index={"component": unit}
        )
        show(f"Odds ratios against {unit} {fit.labels[0]}, {_level(ci_prob)}", table_text(odds, 3))


def _level(ci_prob: float) -> str:
    return f"with {100 * ci_prob:g}% intervals"


def _by_item(fit: "BayesianFit", values: "pd.Series", columns: str) -> "pd.DataFrame":
    """Lay one level out as columns, keeping both orders, and label the items."""
    table = values.unstack(columns).reindex(
        values.index.droplevel(columns).unique(), columns=values.index.unique(columns)
    )
    labels = {item: f"{item} {shorten(label, 40)}" for item, label in fit.data.item_labels.items()}
    return table.rename(index=labels, level="item").rename_axis(columns=None)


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
