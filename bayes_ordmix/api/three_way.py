"""The three-way model."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.structure import Structure, choose_ranks
from ..data.description import empty_variables
from ..data.scale import NOMINAL
from ..errors import InputError
from ..limits import MAX_COMPONENTS
from ..options import check_count
from ..parts.priors import Priors
from ..selection.candidates import Candidate, Space
from .built_in import BuiltInModel, as_ordinal
from .family import one_family, read_scales, read_styles, shows_no_variance


class ThreeWayGMM(BuiltInModel):
    """A latent mixture for persons × items × occasions, with Kronecker covariances and Tucker2 means.

    Class k has covariance ``Σ_occasions[k] ⊗ Σ_items[k]`` and mean ``intercept + B N[k] Cᵀ``, where B
    and C are the item and occasion loadings. Thresholds are shared over occasions.

    Parameters
    ----------
    data : OrdinalData
        With occasions: a long table with ``id=`` and ``occasion=``, (item, occasion) columns, or a 3-D array.
    n_components : int
    item_rank, occasion_rank : int, optional
        The numbers of columns of B and C. By default as large as `n_components` allows.
    intercept : bool
        Whether all classes share a free item × occasion mean. False is Ranalli and Rocci's form.
    correlations, variances, factors, response_style, likelihood, covariates, priors
        As in `LatentGMM`. The families apply to both Kronecker matrices, and `factors` to the items' alone.
        A person keeps one response style over the occasions.

    Raises
    ------
    InputError
        If the data have no occasions, or this many components cannot identify the ranks.
    """

    def __init__(
        self,
        data: Any,
        n_components: int = 3,
        *,
        item_rank: int | None = None,
        occasion_rank: int | None = None,
        intercept: bool = True,
        correlations: str | None = None,
        variances: str | None = None,
        factors: int | Mapping[str, Sequence[str]] | None = None,
        response_style: bool | str = "auto",
        likelihood: str = "auto",
        covariates: Any = None,
        priors: Priors | Mapping[str, float] | None = None,
    ) -> None:
        data, n_components = as_ordinal(data), check_count("n_components", n_components, most=MAX_COMPONENTS)
        if data.n_occasions < 2:
            raise InputError(
                "ThreeWayGMM needs answers on two or more occasions. Build the data with id= and occasion=, "
                "or use LatentGMM."
            )
        shape = sum(kind != NOMINAL for kind in data.kinds.values()), data.n_occasions
        if not shape[0]:
            raise InputError("ThreeWayGMM needs an item that is not nominal. Use LatentGMM or TransitionGMM.")
        ranks = choose_ranks(*shape, n_components - bool(intercept), item_rank, occasion_rank)
        space = Space(
            [n_components],
            one_family(n_components, correlations, variances, factors),
            read_styles(response_style, data),
            shape,
            shows_no_variance(data),
            item_ranks=[ranks[0]],
            occasion_ranks=[ranks[1]],
            intercept=bool(intercept),
        )
        super().__init__(
            data, space, read_scales(factors, data, flattened=False), likelihood, covariates, priors
        )

    def _shape(self, candidate: Candidate) -> Structure:
        data, size, intercept = self.data, candidate.n_components, self._space.intercept
        ranks = choose_ranks(
            *self._space.shape, size - intercept, candidate.item_rank, candidate.occasion_rank
        )
        sizes, unasked = tuple(data.n_categories.tolist()), tuple(empty_variables(data).nonzero()[0].tolist())
        return Structure(sizes, data.n_occasions, size, *candidate.family[:2], *ranks, intercept, unasked)

    @property
    def options(self) -> dict[str, Any]:
        structure = self.structure
        ranks = {"item_rank": structure.item_rank or None, "occasion_rank": structure.occasion_rank or None}
        return self._shared_options | ranks | {"intercept": structure.intercept}
