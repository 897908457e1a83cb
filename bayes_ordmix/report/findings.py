"""The report's sections on what was found. A section that does not apply yields nothing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .. import plots
from ..data.description import unclassified
from ..data.scale import CONTINUOUS, NOMINAL, ORDINAL
from .blocks import Block, Paragraph, table, with_intervals
from .subject import MOST_PLOTTED_VARIABLES, Subject

_MOST_PANELS = 4  # of one kind: classes' correlations, or items' trajectories


def components(subject: Subject) -> Iterator[Block]:
    fit, sizes = subject.fit, subject.tables["class_sizes"]
    assigned = "assigned, over all occasions" if fit.moving else "persons assigned"
    shares = pd.DataFrame({"share": with_intervals(sizes, digits=3), assigned: sizes["assigned"]})
    names = " The names are shorthand for the profiles below." * bool(fit.names)
    yield table(f"{fit.unit.title()} sizes.{names}", shares.rename_axis(fit.unit))
    if note_on_blanks := unclassified(fit.data):
        yield Paragraph(note_on_blanks)
    yield from subject.item_picture(f"{fit.unit.title()} profiles.", plots.profiles, ORDINAL, CONTINUOUS)
    yield from subject.by_class("expected_scores", "Expected scores.")
    yield from subject.by_class("measurement_sds", "Standard deviations of the continuous items.")
    if fit.observations.occasions is not None:
        if set(fit.data.kinds.values()) == {ORDINAL}:
            yield subject.picture("Trajectories, averaged over the items.", plots.trajectories)
        for item in subject.leading_items(_MOST_PANELS * (fit.n_components > 1), ORDINAL, CONTINUOUS):
            caption = f"Trajectories on {item}, one of the items that separate the classes best."
            yield subject.picture(caption, plots.trajectories, items=[item])
    yield from subject.item_picture("Response probabilities.", plots.response_probabilities, ORDINAL, NOMINAL)
    yield from subject.by_class("response_probabilities", "Response probabilities.")
    yield from subject.by_class("latent_means", "Latent means, in overall standard deviations.")
    yield from subject.by_class("latent_sds", "Latent standard deviations, likewise.")
    yield from subject.by_row(
        "separation", "Separation: the share of an item's variance that lies between classes."
    )


def transitions(subject: Subject) -> Iterator[Block]:
    if "transitions" in subject.tables:
        fit, moves = subject.fit, subject.tables["transitions"]
        yield subject.picture("Shares on each occasion, and the moves between them.", plots.flows)
        cells, rows = (
            with_intervals(moves).to_numpy().reshape(-1, fit.n_components),
            moves.index.droplevel("to_component").unique(),
        )
        yield table("Transition probabilities, to the column's class.", pd.DataFrame(cells, rows, fit.titles))
        yield from subject.by_class("occasion_shares", "Shares by occasion.", digits=3)
        yield from subject.by_row(
            "common_paths", "The commonest paths, and their shares.", keep=("assigned",)
        )
    yield from subject.by_row(
        "trait_loadings", "Each item's correlation with the stable trait, within classes."
    )


def other_variables(subject: Subject) -> Iterator[Block]:
    fit, tables = subject.fit, subject.tables
    against = f"against {fit.titles[0]}, per unit or against the covariate's first level."
    yield from subject.by_class(
        "odds_ratios", f"Odds ratios, estimated with the classes, {against}", "odds_ratio", 3
    )
    yield from subject.by_row(
        "transition_odds_ratios", "Odds ratios of each move against staying.", "odds_ratio"
    )
    yield from subject.by_class(
        "predictors", f"Odds ratios, with the classes held fixed, {against}", "odds_ratio", 3
    )
    notes = fit.model.coding.note, tables["predictors"].attrs["note"] if "predictors" in tables else ""
    yield from map(Paragraph, filter(None, dict.fromkeys(notes)))
    for name, caption in (
        ("other_variables", "Means and proportions"),
        ("adjusted_outcomes", "Adjusted means and proportions"),
    ):
        if name in tables:
            whole = tables[name]
            first = whole.iloc[: len(whole) // fit.n_components].droplevel("component")
            cells = pd.DataFrame(
                with_intervals(whole).to_numpy().reshape(fit.n_components, -1).T, first.index, fit.titles
            )
            tests = [
                "" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" for p in first["omnibus_p"]
            ]
            cells = cells.assign(
                **{"persons with a value": first["persons"].to_numpy(), "p, all alike": tests}
            )
            yield table(
                f"{caption}, corrected for misclassification. No p-value allows for the others.", cells
            )


def factors(subject: Subject) -> Iterator[Block]:
    if "factor_loadings" not in subject.tables:
        return
    fit, loadings = subject.fit, subject.tables["factor_loadings"]
    if fit.model.structure.n_items <= MOST_PLOTTED_VARIABLES:
        yield subject.picture("Standardised loadings.", plots.factor_loadings)
    cells = with_intervals(loadings).to_numpy().reshape(-1, len(names := fit.model.factor_names))
    cells = np.where(fit.model.structure.free_loadings, cells, "")
    yield table(
        "Standardised loadings, by factor.", pd.DataFrame(cells, loadings.index.unique("item"), names)
    )
    if len(names) > 1 or fit.structure.correlations == "varying":
        yield from subject.by_class("factor_spreads", "The factors' SDs and correlations.")


def response_style(subject: Subject) -> Iterator[Block]:
    if "response_style" in subject.tables:
        yield Paragraph(
            "Persons differ in their liking for the ends of the scale, whatever their class. One SD more of "
            "that style draws the thresholds together by exp(−stretch), and lowers them by shift."
        )
        yield from subject.by_row("response_style", "The style's strength.")


def class_pairs(subject: Subject) -> Iterator[Block]:
    if "class_pairs" in subject.tables:
        yield table("Each two classes.", subject.tables["class_pairs"])
        yield Paragraph(
            "Level is the typical item's difference, in SDs, along the dimensions on which persons vary "
            "within classes; shape is the rest. Spread is the ratio of SDs. The valley is the least density "
            "between the two, over the lower peak: below 0.8 it is a gap."
        )


def reduced_space(subject: Subject) -> Iterator[Block]:
    if "loadings" not in subject.tables:
        return
    for way in ("item", "occasion"):
        yield subject.picture(f"The {way} loadings. Each factor's anchor is fixed at 1.", plots.loadings, way)
    yield from subject.by_row("loadings", "Loadings.")
    yield from subject.by_class("group_scores", "Group scores.")
    yield subject.picture(
        "Up to 2,000 persons, by likeliest class; large marks are group scores.", plots.persons
    )


def correlations(subject: Subject) -> Iterator[Block]:
    fit, varying = subject.fit, subject.fit.structure.differs_in_correlations
    for name, between in (("correlations", "items"), ("occasion_correlations", "occasions")):
        for k in (
            range(min(fit.n_components, _MOST_PANELS) if varying else 1) if name in subject.tables else ()
        ):
            caption = f"Correlations between {between} in {fit.titles[k] if varying else 'every class'}."
            yield subject.picture(caption, plots.correlations, k, between=between)
        yield from subject.by_class(name, f"Latent correlations between {between}.")


def classification(subject: Subject) -> Iterator[Block]:
    fit, tables = subject.fit, subject.tables
    if "entropy" not in tables:
        return
    yield Paragraph(f"The relative entropy is {fit.entropy():.3f}; at 1, everyone's class would be certain.")
    yield subject.picture("How sure the assignments are.", plots.certainty)
    averages = tables["average_probabilities"].set_axis(fit.titles, axis=1)
    yield table(f"Average probabilities of the persons assigned to each {fit.unit}.", averages, 3)
    if "stability" in tables:
        caption = (
            "Stability over resamples: the Jaccard index of each class, and the adjusted Rand index of all."
        )
        yield table(f"{caption} From 0.75 it counts as recovered.", tables["stability"])
