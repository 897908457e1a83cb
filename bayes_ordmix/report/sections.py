"""The report's sections on how the findings were reached and checked."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .. import plots
from ..data.scale import CONTINUOUS, NOMINAL, ORDINAL
from ..inference.gaps import gap_p_value
from ..results.base import Fit
from ..results.choice import Choice
from ..results.comparison import compare
from ..results.presentation import PresentedFit
from ..results.residuals import MOST_PAIR_PERSONS
from .blocks import Block, Paragraph, picture, table
from .methods import classes
from .subject import Subject

_WORST_PAIRS = 10


def data_summary(fit: PresentedFit) -> Iterator[Block]:
    data, items = fit.data, fit.data.describe()
    yield Paragraph(repr(data).partition("\n")[0].removeprefix("OrdinalData: ") + ".")
    if data.item_labels:
        items.insert(0, "label", [data.item_labels.get(item, "") for item in data.items])
    values = pd.DataFrame(data.stacked().values()).mask(
        np.tile([kind == NOMINAL for kind in data.kinds.values()], (len(data.codes) * data.n_occasions, 1))
    )
    masses = data.counts.repeat(data.n_occasions)

    def mean(powers: pd.DataFrame) -> np.ndarray:
        return (powers.mul(masses, axis=0).sum() / values.notna().mul(masses, axis=0).sum()).to_numpy()

    centred = values - mean(values)
    items["share missing"] = items["missing"] / (items["missing"] + items["answered"])
    items = items.assign(
        mean=mean(values), SD=np.sqrt(mean(centred**2)), skewness=mean(centred**3) / mean(centred**2) ** 1.5
    )
    yield table("The items, with their categories from lowest to highest. The moments are unweighted.", items)
    if not np.isnan(p_value := gap_p_value(fit.model.patterns, fit.model.structure)):
        shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        yield Paragraph(
            f"A test that gaps are unrelated to a person's other answers gives {shown}. "
            "The full likelihood does not assume that."
        )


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
    every = selection.table.set_index(selection._keys).drop(columns=["kind", "best_of_kind"])
    first = every.columns.get_loc("entropy")
    yield candidates("The fit of every candidate.", every[[*every.columns[:first], "chosen"]])
    yield candidates("Their classification and convergence.", every[every.columns[first:]])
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


def predictive_checks(subject: Subject) -> Iterator[Block]:
    fit, pairs = subject.fit, subject.tables.get("bivariate_residuals")
    caption = "Items: a point outside its grey bar is an answer whose share the model misses."
    caption += " A continuous item is cut at half an SD either side of its mean." * bool(
        fit.structure.continuous
    )
    yield from subject.item_picture(caption, plots.item_checks, ORDINAL, CONTINUOUS, NOMINAL)
    if pairs is None:
        return
    caption = "Pairs: a residual well above 1 marks an association that the model misses."
    if len(fit.observations.codes) > MOST_PAIR_PERSONS:
        caption += f" Based on {MOST_PAIR_PERSONS:,} random persons."
    yield subject.picture(caption, plots.bivariate_residuals, table=pairs)
    yield table("The pairs that fit worst.", pairs.nlargest(_WORST_PAIRS, "residual"))
