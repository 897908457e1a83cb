"""Prior scales."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Real
from typing import Any

from ..errors import InputError

_FREELY_VARYING_PAIRS = 45  # ten items; with more, classes would overfit through their correlations


@dataclass(frozen=True)
class Priors:
    """Standard deviations of the normal priors, all centred on zero.

    They apply where an item's within-class standard deviation is typically 1, and treat all
    components alike.

    Parameters
    ----------
    weights : float
        Of the class logits around their mean.
    means : float
        Of the class means around their mean.
    log_sds : float
        Of the classes' log standard deviations around their mean. Smaller values pool them more.
    correlations : float
        Of the partial correlations that the classes share, on Fisher's scale.
    correlation_deviations : float
        Of each class's departure from those. Smaller values pool them more. It holds for up to ten items;
        beyond, it falls with the number of pairs, to a quarter at twenty.
    thresholds : float
        Of an item's ordered thresholds, in SDs of the classes taken in equal shares. At 1, all sets of
        category frequencies are about equally likely.
    covariate_effects : float
        Of the change in a class logit per standard deviation of a numeric covariate, or per level.
    occasion_means : float
        Of the three-way intercept around each item's mean over occasions.
    loadings : float
        Of the tangent of the angle between the three-way subspaces and their best-fitting position.
    factor_loadings : float
        Of an item's loadings, in SDs of its unique part.
    factor_deviations : float
        Of a class's relative departure from the typical SDs and correlations of the factors.
    style : float
        Of a response style's stretch and shift.
    nominal : float
        Of the classes' log odds for a nominal item's categories, around their mean.
    transitions : float
        Of the logits of the classes that a person may move to, around their mean.
    """

    weights: float = 1.0
    means: float = 1.5
    log_sds: float = 0.4
    correlations: float = 0.5
    correlation_deviations: float = 0.2
    thresholds: float = 1.0
    covariate_effects: float = 1.5
    occasion_means: float = 1.0
    loadings: float = 0.5
    factor_loadings: float = 1.5
    factor_deviations: float = 0.3
    style: float = 0.5
    nominal: float = 1.5
    transitions: float = 2.0

    def __post_init__(self) -> None:
        for name, scale in asdict(self).items():
            if not isinstance(scale, Real) or not 0 < float(scale) < float("inf"):
                raise InputError(f"The prior scale {name}={scale!r} cannot be used. Give a positive number.")

    def deviation_scale(self, n_pairs: int) -> float:
        """Return the scale of the classes' departures in a correlation matrix with this many pairs."""
        return self.correlation_deviations * min(max(_FREELY_VARYING_PAIRS / max(n_pairs, 1), 0.25), 1.0)

    @classmethod
    def of(cls, priors: Priors | Mapping[str, Any] | None) -> Priors:
        """Return the priors that a user's `priors=` stands for."""
        if isinstance(priors, Priors):
            return priors
        names = [field.name for field in fields(cls)]
        if priors is not None and not (isinstance(priors, Mapping) and set(priors) <= set(names)):
            raise InputError(f"priors={priors!r} is not understood. Pass a dict with keys among {names}.")
        return cls(**(priors or {}))
