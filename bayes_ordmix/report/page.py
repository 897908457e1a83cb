"""Put the sections together, and write the page."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from .. import __version__
from ..errors import InputError
from ..files import replacing
from ..results.base import Fit
from ..results.choice import Choice
from ..results.presentation import PresentedFit
from . import findings, sections
from .blocks import Block, Paragraph
from .methods import classes, counted, methods
from .subject import Subject


def write_report(
    fit: PresentedFit,
    path: str | Path,
    selection: Choice | None,
    baseline: Fit | None,
    follow_up: Callable[[], dict[str, pd.DataFrame]],
    ci_prob: float,
) -> None:
    """Write the report; see `BayesianFit.report`."""
    for name, given, kind, source in (
        ("selection", selection, Choice, "select(data)"),
        ("baseline", baseline, Fit, "EMBaseline(data).fit()"),
    ):
        if given is not None and not isinstance(given, kind):
            raise InputError(f"{name}= is a {type(given).__name__}. Pass the result of {source}.")
    with replacing(path) as draft:  # refuses a bad path before the work
        draft.write_text(_render(fit, selection, baseline, follow_up(), ci_prob), encoding="utf-8")


def _render(
    fit: PresentedFit,
    selection: Choice | None,
    baseline: Fit | None,
    follow_up: dict[str, pd.DataFrame],
    ci_prob: float,
) -> str:
    by_class = groups = Subject(fit, fit.tables(ci_prob=ci_prob) | follow_up, ci_prob)
    if 1 < fit.n_groups < fit.n_components:  # one group is described by its dimensions and its classes
        groups = Subject(fit.by_group(), fit.by_group().tables(ci_prob=ci_prob) | follow_up, ci_prob)
    nothing: list[Block] = []
    contents: dict[str, Iterable[Block]] = {
        "Groups": findings.components(groups) if fit.n_groups > 1 else nothing,
        "Transitions": findings.transitions(groups),
        "Factors": findings.factors(by_class),
        "Response style": findings.response_style(by_class),
        "Classes": findings.components(by_class) if fit.n_groups == 1 or groups is not by_class else nothing,
        "Other variables": findings.other_variables(groups),
        "How the classes differ": findings.class_pairs(by_class),
        "Reduced space": findings.reduced_space(by_class),
        "Correlations": findings.correlations(by_class),
        "Classification": findings.classification(groups),
        "Choice of model": sections.choice(fit, selection),
        "Comparison with the baseline": sections.comparison(fit, baseline),
        "Predictive checks": sections.predictive_checks(by_class),
        "Data": sections.data_summary(fit),
        "Methods": map(Paragraph, methods(fit, selection, follow_up, ci_prob)),
        "Numerical checks": sections.diagnostics(fit),
    }
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html").render(
        title=f"{counted(fit.n_groups, 'group')}: a latent mixture with {classes(fit.model.n_components)}",
        fit=fit,
        level=f"{100 * ci_prob:g}%",
        version=__version__,
        sections={title: blocks for title, section in contents.items() if (blocks := list(section))},
    )
