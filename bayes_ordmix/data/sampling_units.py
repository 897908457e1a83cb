"""The variance of a sum under a survey design."""

import numpy as np
import pandas as pd

from .ordinal import OrdinalData


class SamplingUnits:
    """Clusters, or else persons, drawn with replacement within strata.

    Units outside `rows` stay in the design with a total of zero, as in any analysis of a subpopulation.
    """

    def __init__(self, data: OrdinalData, rows: np.ndarray) -> None:
        everyone = np.arange(len(data.codes))
        unit_of_row = everyone if data.cluster is None else pd.factorize(data.cluster)[0]
        self.unit_of_row = unit_of_row[rows]
        self.copies = data.counts if data.cluster is None else np.ones(unit_of_row.max() + 1, int)
        self.strata = np.zeros(len(self.copies), int)
        if data.strata is not None:
            self.strata[unit_of_row] = pd.factorize(data.strata)[0]
        self.sizes = np.bincount(self.strata, self.copies)
        seen = np.unique(self.unit_of_row)
        self.degrees = max(
            int(self.copies[seen].sum() - (self.sizes[np.unique(self.strata[seen])] > 1).sum()), 1
        )

    def covariance(self, contributions: np.ndarray) -> np.ndarray:
        """Return the covariance of the sums of contributions (quantities, rows), which are zero."""
        totals = np.array([np.bincount(self.unit_of_row, own, len(self.copies)) for own in contributions])
        return self.covariance_of_totals(totals)

    def covariance_of_totals(self, totals: np.ndarray) -> np.ndarray:
        """Return the same from contributions that are already added up by unit: (quantities, units)."""
        centres = np.array([np.bincount(self.strata, own) for own in totals]) / np.maximum(self.sizes, 1)
        centres[:, self.sizes == 1] = 0  # a lone cluster is compared with all the others
        deviations = totals / np.maximum(self.copies, 1) - centres[:, self.strata]
        factors = self.copies * (self.sizes / np.maximum(self.sizes - 1, 1))[self.strata]
        return (deviations * factors) @ deviations.T
