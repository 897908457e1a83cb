"""``bayes-ordmix demo``."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from . import display
from .values import add_run_options
from .wording import as_options

if TYPE_CHECKING:
    from ..results.base import Fit

# Pairs of items tell varying correlations from class differences only weakly, and NUTS then mixes slowly.
_MODELS: dict[str, dict[str, Any]] = {
    "pairwise likelihood, zero correlations": {
        "likelihood": "pairwise",
        "correlations": "zero",
        "variances": "equal",
    },
    "full likelihood, varying correlations": {"likelihood": "full"},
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
        fits[name] = fit = LatentGMM(data, 2, **options).fit(**running)
        display.show(f"Two latent classes: {name}", display.model_text(fit), as_options(fit.verdict))
        display.show_classes(fit)
    baseline = EMBaseline(data).fit(**running)
    fits[display.baseline_name(baseline)] = baseline
    display.show(
        "Comparison by LOO",
        display.comparison_text(compare(fits)),
        "The pairwise fit has zero correlations within classes, a family that pairs of items identify well.",
        "Its distance from the full fit is therefore one of family as well as of likelihood.",
    )
    print("Next, your own data: bayes-ordmix fit FILE --items a,b,c --out results")
