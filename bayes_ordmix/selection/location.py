"""Choose a model's likelihood, and locate its posterior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.model import Model
from ..core.target import Target
from ..engines import choose_engine
from ..inference.calibration import needs_calibration
from ..inference.location import MOST_UNCERTAINTY, RESHUFFLES, Location, locate
from ..inference.modes import Mode
from ..inference.multistart import search
from ..inference.racing import race
from ..inference.rivals import weigh_rivals
from ..parts.assembly import assemble
from ..parts.priors import Priors
from ..progress import Progress
from .identification import why_unidentified

_AFFORDABLE_SECONDS = 0.015  # a full gradient at this cost gives a NUTS fit of a few minutes
_SLOW_SKETCH = 0.25  # nominal seconds a gradient; a search takes a hundred, where NUTS takes thousands
_LITTLE_MISSING = 0.02
_MOST_UNCERTAINTY_FOR_AUTO = 0.2  # the SD of a class mean


def locate_model(
    model: Model,
    rng: np.random.Generator,
    cores: int | None,
    progress: Progress,
    n_starts: int | None = None,
    guides: Sequence[Mode] = (),
    reshuffles: int = RESHUFFLES,
) -> Location:
    """Run `locate` under the likelihood asked for or, with "auto", the right one."""
    if n_starts is None and model.n_components > 1 and model.structure.correlated:
        guides = [*guides, _uncorrelated_mode(model, rng, cores)]

    def under(name: str, reason: str, most_uncertainty: float = MOST_UNCERTAINTY) -> Location:
        engine = choose_engine(name, model.patterns, model.structure, cores, single=True)
        target = Target(model.parameterization, engine)
        found = locate(
            target, model.data, rng, cores, progress, n_starts, guides, reshuffles, most_uncertainty
        )
        return replace(found, reason=reason)

    if model.likelihood != "auto":
        return under(model.likelihood, "as requested")
    if reason := reason_for_full(model):
        return under("full", reason)
    reason = "the full likelihood is too slow here, and the pairs identify the model"
    tried = under("pairwise", reason, _MOST_UNCERTAINTY_FOR_AUTO)
    guides = [*guides, tried.mode]
    return under("full", [*tried.problems.values()][-1]) if tried.problems else tried


def sketch_model(
    model: Model, rng: np.random.Generator, cores: int | None, n_starts: int, guides: Sequence[Mode]
) -> Location:
    """Locate a candidate roughly. Unless it needs calibration, its modes are found and no more."""
    engine = choose_engine("full", model.patterns, model.structure, cores, single=True)
    pairwise = model.likelihood == "pairwise" or (
        model.likelihood == "auto" and engine.seconds > _SLOW_SKETCH and not reason_for_full(model)
    )
    if pairwise or needs_calibration(engine, model.data):
        return locate_model(model, rng, cores, Progress(False), max(n_starts, 1), guides, reshuffles=0)
    found = race(Target(model.parameterization, engine), rng, n_starts, guides)
    return Location(found, found.best, np.zeros_like(found.best.free), weigh_rivals(found, None), {})


def _uncorrelated_mode(model: Model, rng: np.random.Generator, cores: int | None) -> Mode:
    """Return the mode with zero correlations and equal variances: nearly free, and often a good start."""
    structure = replace(model.structure, correlations="zero", variances="equal", n_factors=0, scales=())
    engine = choose_engine("full", model.patterns.thinned(20_000, rng), structure)
    target = Target(assemble(structure, Priors(), len(model.coding.columns)), engine)
    return search(target, rng, 4, cores, Progress(False)).best


def reason_for_full(model: Model) -> str | None:
    """Say why "auto" takes the full likelihood without trying the pairwise one, if it does."""
    patterns, structure = model.patterns, model.structure
    if structure.n_waves > 1:
        return "a forward-backward pass gives it for the whole panel"
    full, pairwise = (choose_engine(name, patterns, structure).seconds for name in ("full", "pairwise"))
    if structure.continuous or full < max(_AFFORDABLE_SECONDS, 3 * pairwise):
        return "it is affordable here, and more precise than the pairwise likelihood"
    if patterns.frequencies @ (patterns.codes < 0).mean(axis=1) > _LITTLE_MISSING * patterns.n_persons:
        return "many answers are missing, and only the full likelihood allows that to depend on other answers"
    if model.coding.note:
        return "only the full likelihood allows gaps in covariates to depend on the answers"
    if structure.styled:
        return "pairs of items say little about a response style"
    if not model.three_way and model.n_components > 1 and structure.correlations == "varying":
        return "pairs of items say little about correlations that vary over classes"
    if why_unidentified(structure, "pairwise"):
        return "pairs of items do not identify this model"
    return None
