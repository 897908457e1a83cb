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
from .methods import classes, methods_paragraph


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
    tables = fit.tables()
    contents = {
        "Data": sections.data_summary(fit),
        "Number of classes": sections.choice(fit, selection),
        "Comparison with the baseline": sections.comparison(fit, baseline),
        "Diagnostics": sections.diagnostics(fit),
        "Classes": sections.class_descriptions(fit, tables),
        "Covariates": sections.covariates(tables),
        "Reduced space": sections.reduced_space(fit, tables),
        "Correlations": sections.correlations(fit, tables),
        "Classification": sections.classification(fit, tables),
        "Predictive checks": sections.predictive_checks(fit, tables),
        "Methods": iter([Paragraph(methods_paragraph(fit, selection))]),
    }
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html").render(
        title=f"Latent Gaussian mixture with {classes(fit.n_components)}",
        fit=fit,
        version=__version__,
        sections={title: blocks for title, section in contents.items() if (blocks := list(section))},
    )
