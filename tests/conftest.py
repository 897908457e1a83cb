import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

import bayes_ordmix as bo

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# The workers fill the cores already. Tests of threads ask for theirs.
os.environ |= dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
gc.set_threshold(100_000)  # compiling makes millions of objects


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets, for tests marked ``reference_data``."""
    return Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def two_classes():
    """A small, well separated two-way data set with its true parameters."""
    options = {"weights": [0.65, 0.35], "correlation": 0.3, "random_classes": True, "fixed_thresholds": True}
    return bo.simulate.ordinal_mixture(600, 4, 4, 2, 8.0, **options, random_seed=1)


@pytest.fixture(scope="session")
def nuts_fit(two_classes):
    model = bo.LatentGMM(two_classes.data, 2, correlations="equal", variances="equal")
    return model.fit(random_seed=0, progressbar=False)


@pytest.fixture(scope="session")
def quick():
    """Keywords for a fast, seeded fit."""
    return {"method": "laplace", "random_seed": 0, "progressbar": False}
