"""One estimator on one simulated data set: the unit of work that a worker receives."""

import time
import warnings
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from bayes_ordmix.errors import NotIdentifiedError
from bayes_ordmix.simulate import Mixture
from bayes_ordmix.study.cell import CONTINUOUS, Cell
from bayes_ordmix.study.estimators import EMEstimator, LatentEstimator
from bayes_ordmix.study.measures import measure

OK = "ok"
FAILED = "failed"
NOT_IDENTIFIED = "not identified"
NOT_APPLICABLE = "not applicable"

type Key = tuple[str, int, str]  # cell, repetition, estimator


@dataclass(frozen=True)
class Outcome:
    key: Key
    status: str
    message: str = ""
    measures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Replicate:
    cell: Cell
    population: Mixture
    repetition: int
    name: str
    estimator: EMEstimator | LatentEstimator
    seed: int

    @property
    def key(self) -> Key:
        return self.cell.key, self.repetition, self.name

    def failure(self, error: BaseException) -> Outcome:
        return Outcome(
            self.key, FAILED, f"{type(error).__name__}: {error}", {"accuracy": 0.0, "group_accuracy": 0.0}
        )

    def run(self) -> Outcome:
        """Simulate, fit and measure. An error becomes the outcome, so that it cannot end the study."""
        if isinstance(self.estimator, LatentEstimator) and self.cell.n_categories == CONTINUOUS:
            return Outcome(self.key, NOT_APPLICABLE, "The latent model takes ordinal data only.")
        data_seed, fit_seed = np.random.SeedSequence(
            [self.seed, int(self.cell.key, 16), self.repetition]
        ).spawn(2)
        try:
            # One BLAS thread keeps sums in one order on any machine; `converged` replaces the warnings.
            with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                simulation = self.cell.simulate(self.population, data_seed)
                start = time.perf_counter()
                estimate = self.estimator.estimate(simulation, int(fit_seed.generate_state(1)[0]))
                seconds = time.perf_counter() - start
                return Outcome(self.key, OK, "", measure(estimate, simulation) | {"seconds": seconds})
        except NotIdentifiedError as error:
            return Outcome(self.key, NOT_IDENTIFIED, str(error))
        except Exception as error:
            return self.failure(error)
