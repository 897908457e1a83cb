"""Which parts a structure has."""

from ..core.structure import Structure
from .composed import Composed
from .correlations import PartialCorrelations
from .factors import Factors
from .markov import MarkovMembership, StableTrait
from .means import FreeMeans, TuckerMeans
from .membership import LogitMembership
from .nominal import Tilts
from .part import Part
from .priors import Priors
from .scales import Scales
from .style import ResponseStyle
from .thresholds import Thresholds


def _parts(structure: Structure, priors: Priors, n_covariates: int) -> tuple[list[Part], Thresholds]:
    parts: list[Part] = [
        MarkovMembership(structure, n_covariates, priors)
        if structure.n_waves > 1
        else LogitMembership(structure.n_components, n_covariates, priors),
        (TuckerMeans if structure.n_occasions > 1 else FreeMeans)(structure, priors),
        Scales(structure, priors),
    ]
    if structure.n_factors:
        parts.append(Factors(structure, priors))
    if structure.kronecker or not structure.n_factors:
        parts.append(PartialCorrelations(structure, priors))
    if structure.styled:
        parts.append(ResponseStyle(priors))
    if structure.traited:
        parts.append(StableTrait(structure, priors))
    if structure.nominal:
        parts.append(Tilts(structure, priors))
    return parts, Thresholds(structure, priors)


def assemble(structure: Structure, priors: Priors, n_covariates: int = 0) -> Composed:
    """Return a built-in model's parameters."""
    return Composed(structure, *_parts(structure, priors, n_covariates))


def count_parameters(structure: Structure, n_covariates: int = 0) -> int:
    """Return their number, without the memory that assembling too many would take."""
    parts, thresholds = _parts(structure, Priors(), n_covariates)
    return sum(block.size for part in (*parts, thresholds) for block in part.blocks)
