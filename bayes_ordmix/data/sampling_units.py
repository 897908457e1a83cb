"""The variance of a sum under a survey design."""

import numpy as np

from .ordinal import OrdinalData


class SamplingUnits:
    """Clusters, or else persons, drawn with replacement within strata.

    Units outside `rows` stay in the design with a total of zero, as in any analysis of a subpopulation.
    Persons taken from a single cluster are a sample of that cluster, and are the units themselves.
    """

    def __init__(self, data: OrdinalData, rows: np.ndarray) -> None:
        unit_of_row, self.are_clusters = np.arange(len(data.counts)), False
        if data.cluster is not None and np.ptp(data.cluster[data.counts > 0]):
            unit_of_row, self.are_clusters = np.unique(data.cluster, return_inverse=True)[1], True
        self.unit_of_row = unit_of_row[rows]
        self.copies = np.ones(unit_of_row.max() + 1, int) if self.are_clusters else data.counts
        self.strata = np.zeros(len(self.copies), int)
        if data.strata is not None:
            self.strata[unit_of_row] = np.unique(data.strata, return_inverse=True)[1]
        self.sizes = np.bincount(self.strata, self.copies)
        seen = np.unique(self.unit_of_row)
        self.degrees = max(
            int(self.copies[seen].sum() - (self.sizes[np.unique(self.strata[seen])] > 1).sum()), 1
        )

    def covariance(self, contributions: np.ndarray) -> np.ndarray:
        """Return the covariance of the sums of contributions (quantities, rows), which are zero."""
        totals = np.array(
            [np.bincount(self.unit_of_row, by_row, len(self.copies)) for by_row in contributions]
        )
        return self.covariance_of_totals(totals)

    def covariance_of_totals(self, totals: np.ndarray) -> np.ndarray:
        """Return the same from contributions that are already added up by unit: (quantities, units)."""
        centres = np.array([np.bincount(self.strata, by_unit) for by_unit in totals]) / np.maximum(
            self.sizes, 1
        )
        centres[:, self.sizes == 1] = 0  # a lone cluster is compared with all the others
        deviations = totals / np.maximum(self.copies, 1) - centres[:, self.strata]
        factors = self.copies * (self.sizes / np.maximum(self.sizes - 1, 1))[self.strata]
        return (deviations * factors) @ deviations.T
