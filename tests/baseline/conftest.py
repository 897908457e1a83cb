import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def measure():
    """Draw measurements from two overlapping, correlated groups of unequal size and spread."""

    def draw(n_persons=600, n_items=3, seed=0, missing=0.0):
        rng = np.random.default_rng(seed)
        second = rng.random((n_persons, 1)) < 0.35
        noise = 0.85 * rng.normal(size=(n_persons, n_items)) + 0.5 * rng.normal(size=(n_persons, 1))
        values = np.where(second, 1.2 * noise + np.resize([2.5, -2.0], n_items), noise)
        values[rng.random(values.shape) < missing] = np.nan
        return pd.DataFrame(values, columns=[f"x{item}" for item in range(n_items)])

    return draw


@pytest.fixture(scope="session")
def answer(measure):
    """The same, cut into the categories 1 to 7."""

    def draw(*args, **kwargs):
        table = measure(*args, **kwargs)
        return (table - np.resize([0.9, -0.7], table.shape[1]) + 4).round().clip(1, 7)

    return draw
