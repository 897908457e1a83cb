"""Put the sections together, and write the page."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from .. import __version__
from ..errors import InputError
from ..files import replacing
from ..results.base import Fit
from ..results.choice import Choice
from ..results.presentation import PresentedFit
from . import sections
from .blocks import Paragraph
from .methods import classes, counted, methods_paragraph


def write_report(fit: PresentedFit, path: str | Path, selection: Choice | None, baseline: Fit | None) -> None:
    """Write the report; see `BayesianFit.report`."""
    for name, given, kind, source in (
        ("selection", selection, Choice, "select(data)"),
        ("baseline", baseline, Fit, "EMBaseline(data).fit()"),
    ):
        if given is not None and not isinstance(given, kind):
            raise InputError(f"{name}= is a {type(given).__name__}. Pass the result of {source}.")
    with replacing(path) as draft:  # refuses a bad path before the work
        draft.write_text(_render(fit, selection, baseline), encoding="utf-8")


def _render(fit: PresentedFit, selection: Choice | None, baseline: Fit | None) -> str:
    groups = fit.by_group() if fit.n_groups > 1 else fit  # one group is described by its dimensions
    tables, merged = fit.tables(), groups is not fit
    of_groups = groups.tables() if merged else tables
    contents = {
        "Groups": sections.class_descriptions(groups, of_groups) if fit.n_groups > 1 else iter([]),
        "Covariates": sections.covariates(groups, of_groups),
        "Factors": sections.factors(fit, tables),
        "Response style": sections.response_style(tables),
        "Classes": sections.class_descriptions(fit, tables) if fit.n_groups == 1 or merged else iter([]),
        "How the classes differ": sections.class_pairs(tables),
        "Reduced space": sections.reduced_space(fit, tables),
        "Correlations": sections.correlations(fit, tables),
        "Classification": sections.classification(groups, of_groups),
        "Choice of model": sections.choice(fit, selection),
        "Comparison with the baseline": sections.comparison(fit, baseline),
        "Predictive checks": sections.predictive_checks(fit, tables),
        "Data": sections.data_summary(fit),
        "Numerical checks": sections.diagnostics(fit),
        "Methods": iter([Paragraph(methods_paragraph(fit, selection))]),
    }
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html").render(
        title=f"{counted(fit.n_groups, 'group')}: a latent mixture with {classes(fit.model.n_components)}",
        fit=fit,
        version=__version__,
        sections={title: blocks for title, section in contents.items() if (blocks := list(section))},
    )
