"""What the checks and descriptions of coded answers read. `OrdinalData` calls them, and is of this kind."""

from typing import Any, Protocol

import numpy as np
import pandas as pd


class Coded(Protocol):
    codes: np.ndarray
    counts: np.ndarray
    weights: Any
    cluster: Any
    strata: Any
    occasions: Any

    @property
    def items(self) -> list[str]: ...
    @property
    def kinds(self) -> dict[str, str]: ...
    @property
    def categories(self) -> dict[str, Any]: ...
    @property
    def variables(self) -> list[str]: ...
    @property
    def n_persons(self) -> int: ...
    @property
    def n_items(self) -> int: ...
    @property
    def n_occasions(self) -> int: ...
    @property
    def n_categories(self) -> np.ndarray: ...
    def describe(self) -> pd.DataFrame: ...
