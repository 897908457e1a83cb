"""Why a fit may not be trusted."""

from enum import StrEnum


class Problem(StrEnum):
    """A kind of problem, by its name in tables."""

    NO_PEAK = "no clear peak"
    SINGULAR = "singular correlations"
    UNREPLICATED = "seldom found"
    RIVALS = "rival solutions"
    WEAK_PAIRS = "weak pairs"
    SELECTIVE_GAPS = "selective gaps"
    SWITCHED = "switched labels"
    NOT_NORMAL = "far from normal"
    R_HAT = "high R-hat"
    ESS = "low ESS"
    DIVERGENCES = "divergences"


type Problems = dict[Problem, str]  # each with its explanation in a verdict

WEAK_PAIRS = {Problem.WEAK_PAIRS: "pairs of items identify this model too weakly for calibrated intervals"}
