"""The estimators that a study compares, each reduced to one kind of estimate."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

import bayes_ordmix as bo
from bayes_ordmix.api.family import many_families
from bayes_ordmix.errors import NotIdentifiedError
from bayes_ordmix.limits import MAX_COMPONENTS, MAX_FACTORS
from bayes_ordmix.options import as_list, check_choice, check_count, check_flag, check_keys
from bayes_ordmix.results.reported import joined_chains
from bayes_ordmix.simulate import Mixture, Simulation


@dataclass(frozen=True)
class Estimate:
    """What the measures need from a fit."""

    standardized: Mixture  # items of overall mean 0 and variance 1
    on_data_scale: Mixture | None  # the same components, in the units of the category labels
    classes: np.ndarray
    converged: bool
    draws: Mapping[str, np.ndarray] | None = None  # the standardized posterior, draws first
    n_groups: int | None = None  # if not every component is one


@dataclass(frozen=True)
class Estimator:
    """The options that all estimators share."""

    model: str
    max_components: int = 7
    known_components: bool = False

    def __post_init__(self) -> None:
        check_count("max_components", self.max_components, 1, MAX_COMPONENTS)
        check_flag("known_components", self.known_components)

    def candidates(self, simulation: Simulation) -> range:
        true = simulation.truth.n_components
        return range(true, true + 1) if self.known_components else range(1, self.max_components + 1)


@dataclass(frozen=True)
class EMEstimator(Estimator):
    """A Gaussian mixture fitted to the midpoint labels by EM, and chosen by BIC."""

    covariance: str = "EEE"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("covariance", self.covariance, ("EII", "VII", "EEI", "VVI", "EEE", "VVV"))

    def estimate(self, simulation: Simulation, random_seed: int) -> Estimate:
        baseline = bo.EMBaseline(simulation.midpoint_table, self.candidates(simulation), self.covariance)
        fit = baseline.fit(random_seed=random_seed, progressbar=False, cores=1)
        mixture = Mixture(fit.weights, fit.means, fit.covariances)
        mixture = mixture.reordered(np.argsort(-mixture.weights, kind="stable"))
        return Estimate(mixture.standardized(), mixture, fit.predict().to_numpy(), fit.converged)


@dataclass(frozen=True)
class LatentEstimator(Estimator):
    """The thresholded latent mixture, chosen by `select`."""

    likelihood: str = "auto"
    method: str = "laplace"
    correlations: tuple[str, ...] = ("zero", "equal")
    variances: tuple[str, ...] = ("equal",)
    factors: tuple[int, ...] = (0,)
    response_style: bool | str = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("likelihood", self.likelihood, ("auto", "pairwise", "full"))
        check_choice("method", self.method, ("laplace", "nuts"))
        for name, choices in (
            ("correlations", ("zero", "equal", "varying")),
            ("variances", ("equal", "varying")),
        ):
            object.__setattr__(self, name, tuple(as_list(name, getattr(self, name))))
            for value in getattr(self, name):
                check_choice(name, value, choices)
        numbers = (check_count("factors", each, 0, MAX_FACTORS) for each in as_list("factors", self.factors))
        object.__setattr__(self, "factors", tuple(numbers))
        if self.response_style != "auto":
            check_flag("response_style", self.response_style)
        many_families(self.correlations, self.variances, self.factors)

    def estimate(self, simulation: Simulation, random_seed: int) -> Estimate:
        assert simulation.midpoints is not None
        options = {"method": self.method, "random_seed": random_seed, "progressbar": False, "cores": 1}
        true_size = self._identified_model(simulation)
        if self.known_components and len(self.correlations) == len(self.variances) == len(self.factors) == 1:
            fit = true_size.fit(**options)
        else:
            fit = bo.select(
                simulation.data,
                n_components=self.candidates(simulation),
                correlations=list(self.correlations),
                variances=list(self.variances),
                factors=list(self.factors),
                response_style=self.response_style,
                likelihood=self.likelihood,
                **options,
            ).best
        draws = {name: joined_chains(fit.posterior, name) for name in ("weights", "means", "thresholds")}
        centre = {name: values.mean(axis=0) for name, values in draws.items()}
        centre["covariances"], draws["variances"] = (
            fit.mean_mixture.covariances(),
            fit.mixtures.sds**2,
        )
        centre["thresholds"] = centre["thresholds"].reshape(len(simulation.midpoints), -1)
        standardized = Mixture(**centre)
        on_data_scale = to_label_scale(standardized, simulation.midpoints)
        return Estimate(
            standardized, on_data_scale, fit.predict().to_numpy(), fit.converged, draws, fit.n_groups
        )

    def _identified_model(self, simulation: Simulation) -> Any:
        """A model with the true number of components, in the first family that the items identify."""
        if _differs_on_one_item(simulation.truth):
            raise NotIdentifiedError(
                "Components that differ on one item alone are a single class with other thresholds."
            )
        for correlations, variances, factors in (
            many_families(self.correlations, self.variances, self.factors) or []
        ):
            try:
                return bo.LatentGMM(
                    simulation.data,
                    simulation.truth.n_components,
                    correlations=correlations,
                    variances=variances,
                    factors=factors,
                    response_style=self.response_style,
                    likelihood=self.likelihood,
                )
            except NotIdentifiedError as error:
                refusal = error
        raise refusal


def _differs_on_one_item(mixture: Mixture) -> bool:
    """Whether one item, independent of the others, is all that tells the components apart."""
    differs = (np.ptp(mixture.means, axis=0) > 0) | np.ptp(mixture.covariances, axis=0).any(axis=0)
    return differs.sum() == 1 and np.count_nonzero(mixture.covariances[0, differs]) == 1


def to_label_scale(mixture: Mixture, labels: np.ndarray) -> Mixture | None:
    """Rescale each item so that its thresholds lie, by least squares, halfway between its labels.

    This uses nothing but the labels and the estimates. The one threshold of a binary item fixes no scale.
    """
    if mixture.thresholds is None or labels.shape[1] < 3:
        return None
    boundaries = (labels[:, 1:] + labels[:, :-1]) / 2
    scale, shift = np.transpose(
        [np.polyfit(x, y, 1) for x, y in zip(mixture.thresholds, boundaries, strict=True)]
    )
    return mixture.rescaled(shift, scale)


MODELS: dict[str, type[EMEstimator | LatentEstimator]] = {"em": EMEstimator, "latent": LatentEstimator}


def make_estimator(name: str, options: Any) -> EMEstimator | LatentEstimator:
    model = options.get("model") if isinstance(options, Mapping) else None
    check_choice(f"estimators.{name}.model", model, MODELS)
    kind = MODELS[options["model"]]
    check_keys(options, [field.name for field in fields(kind)], f"The estimator {name!r}")
    return kind(**options)
