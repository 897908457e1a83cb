"""``bayes-ordmix demo``."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from . import display
from .values import add_run_options

if TYPE_CHECKING:
    from ..results.base import Fit

_PLAIN = {"variances": "equal", "response_style": False}
_MODELS: dict[str, dict[str, Any]] = {
    "Two latent classes, pairwise likelihood": _PLAIN
    | {"n_components": 2, "correlations": "zero", "likelihood": "pairwise"},
    "Two classes of correlated items, full likelihood": {
        "n_components": 2,
        "correlations": "varying",
        "response_style": False,
        "likelihood": "full",
    },
    "One class with factors and a style, full likelihood": {
        "n_components": 1,
        "factors": 3,
        "response_style": True,
        "likelihood": "full",
    },
}


def add_arguments(parser: ArgumentParser) -> None:
    add_run_options(parser)


def run(args: Namespace) -> None:
    from ..api import LatentGMM
    from ..baseline import EMBaseline
    from ..data import OrdinalData
    from ..datasets import PHQ9_ITEMS, load_phq9
    from ..results.comparison import compare

    data = OrdinalData(load_phq9(), PHQ9_ITEMS)
    display.show("Data: the PHQ-9 depression screener in NHANES 2017-2018 (CDC/NCHS)", repr(data))
    running = {"cores": args.cores, "random_seed": args.seed, "progressbar": display.wants_progress()}
    fits: dict[str, Fit] = {}
    for name, options in _MODELS.items():
        fits[name] = fit = LatentGMM(data, **options).fit("laplace", **running)
        checks = display.prose(f"Numerical checks: {fit.verdict}")
        display.show(name, display.prose(fit.finding), display.model_text(fit), checks)
        display.show_findings(fit)
    baseline = EMBaseline(data).fit(**running)
    fits[display.baseline_name(baseline)] = baseline
    display.show(
        "Comparison by LOO",
        display.comparison_text(compare(fits)),
        display.prose(
            "Latent classes cut severity into bands, and predict far worse than correlated items. Two "
            "classes of correlated items differ mostly in spread: they stand in for a response style. One "
            "class with factors and a style does better with fewer parameters, so the PHQ-9 shows one group. "
            "The pairwise fit owes its distance to its family as well as to its likelihood."
        ),
    )
    print("Next, your own data: bayes-ordmix fit FILE --items a,b,c --out results")
