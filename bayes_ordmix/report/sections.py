"""What each section of the report holds. A section that does not apply yields nothing."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from .. import plots
from ..data.description import unclassified
from ..results.base import Fit
from ..results.choice import Choice
from ..results.comparison import compare
from ..results.presentation import PresentedFit
from ..results.residuals import MOST_PAIR_PERSONS
from .blocks import Block, Paragraph, by_class, picture, table, with_intervals
from .methods import classes

type Tables = dict[str, pd.DataFrame]

_MOST_PLOTTED_VARIABLES = 40
_MOST_PANELS = 4  # of one kind: classes' correlations, or items' trajectories
_WORST_PAIRS = 10


def _leading_items(fit: PresentedFit, tables: Tables, most: int) -> list[str]:
    """Return the items that separate the classes best, in the data's order."""
    items = fit.data.items
    shares = (
        tables["separation"]["mean"].to_numpy()[: len(items)]
        if "separation" in tables
        else np.zeros(len(items))
    )
    return [items[place] for place in np.sort(np.argsort(-shares, kind="stable")[:most])]


def _plotted_items(fit: PresentedFit, tables: Tables) -> tuple[list[str], str]:
    """Return as many items as fit in a plot, and a note for its caption if some are left out."""
    items = _leading_items(fit, tables, max(1, _MOST_PLOTTED_VARIABLES // fit.data.n_occasions))
    if len(items) == fit.data.n_items:
        return items, ""
    which = "those that separate the classes best" if "separation" in tables else "the first"
    return items, f" Shown are {len(items)} of {fit.data.n_items} items: {which}."


def data_summary(fit: PresentedFit) -> Iterator[Block]:
    data, items = fit.data, fit.data.describe()
    yield Paragraph(repr(data).partition("\n")[0].removeprefix("OrdinalData: ") + ".")
    if data.item_labels:
        items.insert(0, "label", [data.item_labels.get(item, "") for item in data.items])
    yield table("The items, with their categories from lowest to highest.", items)


def choice(fit: PresentedFit, selection: Choice | None) -> Iterator[Block]:
    if selection is None:
        yield Paragraph(
            f"This report covers one model, with {classes(fit.model.n_components)}, and no search."
        )
        return
    yield Paragraph(f"{selection.rule} It is {selection.best.model.describe()}.")
    yield from map(Paragraph, selection.notes)
    if selection.best.model.describe() != fit.model.describe():
        yield Paragraph("The rest of this report describes another model than the one chosen.")
    whole = dict.fromkeys(
        ["n_groups", "item_rank", "occasion_rank", "n_parameters", "starts_at_best", "n_starts"], "Int64"
    )

    def candidates(caption: str, rows: pd.DataFrame) -> Block:
        shown = rows.astype({name: kind for name, kind in whole.items() if name in rows}).drop(
            columns="chosen"
        )
        return table(caption, shown, marked=int(rows["chosen"].to_numpy().argmax()))

    yield candidates("The best of each kind; the chosen one is marked.", selection.rivals)
    yield picture("The candidates' predictive scores; higher is better.", plots.selection, selection)
    every = selection.table.set_index(["n_components", "correlations", "variances"])
    yield candidates("Every candidate.", every.drop(columns=["kind", "best_of_kind"]))
    yield Paragraph(" ".join(f"{column}: {meaning}." for column, meaning in selection.legend.items()))


def comparison(fit: PresentedFit, baseline: Fit | None) -> Iterator[Block]:
    if baseline is None:
        return
    ours, theirs = (
        f"Latent model, {classes(fit.model.n_components)}",
        f"Baseline, {classes(baseline.n_components)}",
    )
    ranked = compare({ours: fit, theirs: baseline})
    gap, error = abs(ranked["elpd"].iloc[0] - ranked["elpd"].iloc[1]), ranked["dse"].iloc[1]
    leader = "latent model" if ranked.index[0] == ours else "baseline"
    yield Paragraph(
        "Both are scored on the log probability of each left-out person's whole response pattern (elpd; "
        f"higher is better). The {leader} leads by {gap:,.1f}, with a standard error of {error:,.1f}."
    )
    yield table("Leave-one-out comparison.", ranked[["elpd", "se", "p", "elpd_diff", "dse"]], 1)
    yield from (
        Paragraph(f"Doubt about {name}: {doubt}.") for name, doubt in ranked["diag_elpd"].items() if doubt
    )
    if diagnosis := getattr(baseline, "diagnosis", ""):
        yield Paragraph(f"On the baseline: {diagnosis}")
    if (candidates := getattr(baseline, "bic_table", None)) is not None:
        marked = int(candidates["chosen"].to_numpy().argmax())
        candidates = candidates.set_index(["covariance", "n_components"]).drop(columns="chosen")
        caption = (
            "The baseline treats the answers as continuous, and takes the Gaussian mixture of lowest BIC."
        )
        yield table(caption, candidates, 1, marked)


def diagnostics(fit: PresentedFit) -> Iterator[Block]:
    found = fit.diagnostics
    yield Paragraph(
        f"{fit.verdict} {fit.mode_note} These checks concern the computation, not whether the model is right."
    )
    rows = {
        "Method": {"nuts": "NUTS", "laplace": "Laplace approximation"}[found.method],
        "Likelihood": f"{found.likelihood} ({found.likelihood_reason})",
        "Free parameters": f"{found.n_parameters:,}",
        f"Log-likelihood at the mode ({found.likelihood})": f"{found.log_likelihood:,.1f}",
    }
    if found.method == "nuts":
        rows |= {
            "Largest R-hat": f"{found.r_hat:.3f}",
            "Least bulk ESS": f"{found.ess_bulk:,.0f}",
            "Least tail ESS": f"{found.ess_tail:,.0f}",
            "Divergences": f"{found.divergences:,}",
        }
    yield table("How the model was fitted.", pd.DataFrame({"value": rows}))


def class_descriptions(fit: PresentedFit, tables: Tables) -> Iterator[Block]:
    sizes, (items, note) = tables["class_sizes"], _plotted_items(fit, tables)
    shares = pd.DataFrame({"share": with_intervals(sizes, digits=3), "persons assigned": sizes["assigned"]})
    by_unit, unit = partial(by_class, unit=fit.unit), fit.unit.title()
    yield table(f"{unit} sizes, numbered from 0, largest first.", shares.rename_axis(fit.unit))
    if note_on_blanks := unclassified(fit.data):
        yield Paragraph(note_on_blanks)
    yield picture(f"{unit} profiles.{note}", plots.profiles, fit, items=items)
    yield by_unit("Expected scores.", tables["expected_scores"])
    if fit.data.occasions is not None:
        yield picture("Trajectories, averaged over the items.", plots.trajectories, fit)
        for item in _leading_items(fit, tables, _MOST_PANELS) if fit.n_components > 1 else []:
            caption = f"Trajectories on {item}, one of the items that separate the classes best."
            yield picture(caption, plots.trajectories, fit, items=[item])
    yield picture(f"Response probabilities.{note}", plots.response_probabilities, fit, items=items)
    yield by_unit("Response probabilities.", tables["response_probabilities"])
    yield by_unit("Latent means, in overall standard deviations.", tables["latent_means"])
    yield by_unit("Latent standard deviations, likewise.", tables["latent_sds"])
    if "separation" in tables:
        caption = "Separation: the share of latent variance that lies between classes."
        yield table(caption, with_intervals(tables["separation"]).to_frame())


def class_pairs(tables: Tables) -> Iterator[Block]:
    if "class_pairs" in tables:
        yield table("Each two classes.", tables["class_pairs"])
        yield Paragraph(
            "Level is the typical item's difference, in SDs, along the dimensions on which persons vary "
            "within classes; shape is the rest. Spread is the ratio of SDs. The valley is the least density "
            "between the two, over the lower peak: below 0.8 it is a gap."
        )


def factors(fit: PresentedFit, tables: Tables) -> Iterator[Block]:
    if "factor_loadings" not in tables:
        return
    if fit.model.structure.n_items <= _MOST_PLOTTED_VARIABLES:
        yield picture("Standardised loadings.", plots.factor_loadings, fit)
    loadings = tables["factor_loadings"]
    cells = with_intervals(loadings).to_numpy().reshape(-1, len(names := fit.model.factor_names))
    cells = np.where(fit.model.structure.free_loadings, cells, "")
    yield table(
        "Standardised loadings, by factor.", pd.DataFrame(cells, loadings.index.unique("item"), names)
    )
    if len(names) > 1 or fit.structure.correlations == "varying":
        yield by_class("The factors' SDs and correlations.", tables["factor_spreads"], unit=fit.unit)


def response_style(tables: Tables) -> Iterator[Block]:
    if "response_style" in tables:
        yield Paragraph(
            "Persons differ in their liking for the ends of the scale, whatever their class. One SD more of "
            "that style draws the thresholds together by exp(−stretch), and lowers them by shift."
        )
        yield table("The style's strength.", with_intervals(tables["response_style"]).to_frame())


def covariates(fit: PresentedFit, tables: Tables) -> Iterator[Block]:
    if "odds_ratios" in tables:
        caption = f"Odds ratios against {fit.unit} 0, per unit or against the covariate's first level."
        yield by_class(caption, tables["odds_ratios"], "odds_ratio", 3, fit.unit)


def reduced_space(fit: PresentedFit, tables: Tables) -> Iterator[Block]:
    if "loadings" not in tables:
        return
    for way in ("item", "occasion"):
        yield picture(f"The {way} loadings. Each factor's anchor is fixed at 1.", plots.loadings, fit, way)
    yield table("Loadings.", with_intervals(tables["loadings"]).to_frame())
    yield by_class("Group scores.", tables["group_scores"])
    yield picture(
        "Up to 2,000 persons, by likeliest class; large marks are group scores.", plots.persons, fit
    )


def correlations(fit: PresentedFit, tables: Tables) -> Iterator[Block]:
    varying = fit.structure.differs_in_correlations
    for name, between in (("correlations", "items"), ("occasion_correlations", "occasions")):
        if name not in tables or tables[name].empty:
            continue
        for k in range(min(fit.n_components, _MOST_PANELS) if varying else 1):
            caption = f"Correlations between {between} in {f'class {k}' if varying else 'every class'}."
            yield picture(caption, plots.correlations, fit, k, between=between)
        yield by_class(f"Latent correlations between {between}.", tables[name])


def classification(fit: PresentedFit, tables: Tables) -> Iterator[Block]:
    if "entropy" not in tables:
        return
    yield Paragraph(f"The relative entropy is {fit.entropy():.3f}; at 1, everyone's class would be certain.")
    yield picture("How sure the assignments are.", plots.certainty, fit)
    averages = tables["average_probabilities"].add_prefix(f"{fit.unit.title()} ")
    yield table(f"Average probabilities of the persons assigned to each {fit.unit}.", averages, 3)


def predictive_checks(fit: PresentedFit, tables: Tables) -> Iterator[Block]:
    (items, note), pairs = _plotted_items(fit, tables), tables["bivariate_residuals"]
    caption = f"Items: a point outside its grey bar is an answer whose share the model misses.{note}"
    yield picture(caption, plots.item_checks, fit, items=items)
    caption = "Pairs: a residual well above 1 marks an association that the model misses."
    if len(fit.data.codes) > MOST_PAIR_PERSONS:
        caption += f" Based on {MOST_PAIR_PERSONS:,} random persons."
    yield picture(caption, plots.bivariate_residuals, fit, table=pairs)
    yield table("The pairs that fit worst.", pairs.nlargest(_WORST_PAIRS, "residual"))
