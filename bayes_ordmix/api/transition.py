"""The latent transition model."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.structure import Structure
from ..data.panel_covariates import PanelCoding, panel_table
from ..errors import InputError
from ..limits import MAX_COMPONENTS
from ..options import check_choice, check_count
from ..parts.priors import Priors
from ..selection.candidates import Candidate, Space
from .built_in import BuiltInModel, as_ordinal
from .family import one_family, read_scales, read_styles, settings_to_try, shows_no_variance


class TransitionGMM(BuiltInModel):
    """A latent mixture for a panel whose persons may change class, by a first-order Markov chain.

    Classes and thresholds mean the same on every occasion. `ThreeWayGMM` is its rival, in which a person
    stays in one class; `compare` takes both.

    Parameters
    ----------
    data : OrdinalData
        With occasions, as for `ThreeWayGMM`.
    n_components : int
    correlations, variances, factors
        Within an occasion, as in `LatentGMM`. By default items are independent within a class. Factors make
        the correlations "equal", unless they are "varying". None for all three lets the data choose.
    stationary : bool or "auto"
        Whether the transitions are the same between every two occasions.
    stable_trait : bool or "auto"
        Whether a person has a level of their own on every occasion (Muthén and Asparouhov's random
        intercept). Without it, lasting differences between persons pass for staying in a class.
    response_style : {"auto", True, False}
        A person keeps one style over the occasions.
    covariates : DataFrame or list of str, optional
        They act on the first class and on each move. One that changes acts with its value on the occasion
        that the move leads to.
    likelihood : {"auto", "full"}
    priors : Priors or dict, optional

    Raises
    ------
    InputError
        If the data have no occasions, or cannot identify the model.
    """

    _coding, _covariate_table = PanelCoding, staticmethod(panel_table)

    def __init__(
        self,
        data: Any,
        n_components: int = 3,
        *,
        correlations: str | None = "zero",
        variances: str | None = "equal",
        factors: int | Mapping[str, Sequence[str]] | None = None,
        stationary: bool | str = False,
        stable_trait: bool | str = False,
        response_style: bool | str = "auto",
        covariates: Any = None,
        likelihood: str = "auto",
        priors: Priors | Mapping[str, float] | None = None,
    ) -> None:
        data, n_components = as_ordinal(data), check_count("n_components", n_components, most=MAX_COMPONENTS)
        if data.n_occasions < 2:
            raise InputError(
                "TransitionGMM needs answers on two or more occasions. Build the data with id= and "
                "occasion=, or use LatentGMM."
            )
        check_choice("likelihood", likelihood, ("auto", "full"))
        space = Space(
            [n_components],
            one_family(
                n_components,
                "equal" if factors and correlations == "zero" else correlations,
                variances,
                factors,
            ),
            read_styles(response_style, data),
            (data.n_items, 1),
            shows_no_variance(data),
            stationaries=settings_to_try("stationary", stationary, data.n_occasions > 2),
            traits=settings_to_try("stable_trait", stable_trait),
        )
        super().__init__(
            data, space, read_scales(factors, data, flattened=False), likelihood, covariates, priors
        )

    def _shape(self, candidate: Candidate) -> Structure:
        data, sizes = self.data, tuple(self.data.n_categories.tolist())
        chain: dict[str, Any] = {"stationary": candidate.stationary, "traited": candidate.stable_trait}
        return Structure(
            sizes,
            1,
            candidate.n_components,
            *candidate.family[:2],
            len(sizes),
            1,
            n_waves=data.n_occasions,
            **chain,
        )

    @property
    def options(self) -> dict[str, Any]:
        return self._shared_options | {
            "stationary": self.structure.stationary,
            "stable_trait": self.structure.traited,
        }
