"""A methods paragraph for a paper, stating what this fit did."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from .. import __version__
from ..core.structure import Structure
from ..results.choice import Choice
from ..results.posterior import has_declared
from ..results.presentation import PresentedFit
from .references import REFERENCES

_FOLLOW_UP = {
    "predictors": "Predictors were then related to the classes, which were held fixed (Bakk & Kuha, 2018).",
    "other_variables": "Class means were corrected for misclassification (Bolck, Croon & Hagenaars, 2004).",
    "stability": "The classes' stability was judged by refitting to bootstrap samples (Hennig, 2007).",
}
_SHARING = {"zero": "fixed at zero", "equal": "equal across classes", "varying": "class-specific"}


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("es" if noun.endswith("s") else "s") * bool(count != 1)


def classes(count: int) -> str:
    return counted(count, "class")


def _covariances(structure: Structure) -> str:
    variances, correlations = _SHARING[structure.variances], _SHARING[structure.correlations]
    several = structure.n_components > 1
    if not structure.n_factors and several:
        return (
            f"Thresholds were shared by the classes; latent variances were {variances}, and latent "
            f"correlations {correlations}."
        )
    if not structure.n_factors:
        return f"Latent correlations were {'free' if structure.correlated else _SHARING['zero']}."
    factors = counted(
        structure.n_factors, "confirmatory factor" if structure.scales else "exploratory factor"
    )
    rotated = ", rotated by quartimin" * (structure.n_factors > 1 and not structure.scales)
    sharing = (
        f" Thresholds and loadings were shared by the classes; factor covariances were {correlations}, "
        f"and unique variances {variances}."
    )
    return f"Items correlated through {factors}{rotated}.{sharing * several}"


def methods(
    fit: PresentedFit, selection: Choice | None, follow_up: Collection[str], ci_prob: float
) -> list[str]:
    """Return the paragraph, and then the works that it cites."""
    text = " ".join([*_model(fit), *_estimation(fit), *_analyses(fit, selection, follow_up)])
    text += f" Estimates are posterior means with {100 * ci_prob:g}% equal-tailed intervals."
    return [text, *(work for citation, work in sorted(REFERENCES.items()) if citation in text)]


def _model(fit: PresentedFit) -> list[str]:
    data, structure = fit.data, fit.model.structure
    occasions = "" if data.occasions is None else f" on {data.n_occasions} occasions"
    n_answered = data.counts[data.codes.max(axis=1) >= 0].sum()
    items = " and ".join(f"{count} {kind}" for kind, count in Counter(data.kinds.values()).items())
    sentences = [
        f"We modelled the answers of {n_answered:,} persons to {items} items{occasions} with a latent "
        f"Gaussian mixture of {classes(structure.n_components)}, seen through ordered thresholds "
        "(Ranalli & Rocci, 2016), "
        f"using bayes-ordmix {__version__}."
    ]
    if structure.continuous:
        sentences.append("Continuous items were observed directly.")
    if structure.nominal:
        sentences.append(
            "Nominal items had their own probabilities in each class, independently of all others."
        )
    if fit.moving:
        steps = "the same" if structure.stationary else "different"
        sentences.append(
            f"Persons changed class by a first-order Markov chain, with {steps} transitions at each step."
        )
    if structure.traited:
        sentences.append("Each person had a stable trait, a random intercept (Muthén & Asparouhov, 2022).")
    sentences.append(_covariances(structure))
    if structure.styled:
        sentences.append(
            "Each person had a response style, independent of class, that stretched and shifted the "
            "thresholds; it was integrated over three Gauss-Hermite nodes."
        )
    if structure.n_components > 1:
        sentences.append(
            "Classes counted as separate groups only where the latent density had a gap between them, or "
            "their difference did not lie along the dimensions within classes; they formed "
            f"{counted(fit.n_groups, 'group')}."
        )
    if has_declared(fit.posterior):
        sentences.append("The model and its priors were written in PyMC.")
    if "cell_weights" in fit._reported:
        sentences.append("Class weights differed between persons; reported shares are their averages.")
    if structure.kronecker:
        sentences.append(
            "Covariances were Kronecker products of an item and an occasion matrix, and thresholds were "
            "constant over occasions."
        )
    if fit.model.three_way and structure.item_rank:
        sentences.append(
            f"Class means had a Tucker2 structure of item rank {structure.item_rank} and occasion rank "
            f"{structure.occasion_rank}, with {'a' if structure.intercept else 'no'} common intercept."
        )
    if "covariate_effects" in fit._reported:
        names = ", ".join(fit.model.coding.levels)
        sentences.append(f"Class membership followed a jointly estimated multinomial logit on {names}.")
    if fit.model.coding.note:
        sentences.append("Missing covariates were integrated out, given the others, as missing at random.")
    return sentences


def _priors(model: Any) -> str:
    scales = {block.name.replace("_", " "): block.scale for block in model.parameterization.blocks[:-1]}
    listed = "".join(f"{name} {scale:.2g}, " for name, scale in scales.items())
    return (
        "Priors were normal around zero, on a scale where an item's SD within classes is about 1, with these "
        f"SDs: {listed}ordered thresholds {model.priors.thresholds:.2g}."
    )


def _estimation(fit: PresentedFit) -> list[str]:
    data, found = fit.data, fit.diagnostics
    sentences = [_priors(fit.model)] if hasattr(fit.model, "priors") else []
    sentences.append(
        "We used the full likelihood of each response pattern."
        if fit.likelihood == "full"
        else "We used the pairwise likelihood, with a curvature adjustment (Ribatet, Cooley & Davison, 2012)."
    )
    if (data.codes < 0).any():
        how = "at random" if fit.likelihood == "full" else "completely at random"
        sentences.append(f"All given answers were used; the others were taken to be missing {how}.")
    parts = {"weights": data.weights, "clusters": data.cluster, "strata": data.strata}
    if design := [name for name, part in parts.items() if part is not None]:
        sentences.append(f"Inference allowed for the survey's {' and '.join(design)}.")
    sentences.append(
        f"We sought the posterior mode from {counted(found.n_starts, 'start')}, random partitions of the "
        f"persons or those of related models, of which {found.n_starts_at_best} reached it."
    )
    chains, draws = fit.posterior.sizes["chain"], fit.posterior.sizes["draw"]
    sentences.append(
        f"The posterior was sampled by NUTS (Hoffman & Gelman, 2014; {chains} × {draws:,} draws kept; "
        "largest R-hat "
        f"{found.r_hat:.3f}, least bulk effective sample size {found.ess_bulk:,.0f})."
        if found.method == "nuts"
        else f"The posterior was approximated by Laplace's method ({chains * draws:,} draws)."
    )
    return sentences


def _analyses(fit: PresentedFit, selection: Choice | None, follow_up: Collection[str]) -> list[str]:
    sentences = [sentence for name, sentence in _FOLLOW_UP.items() if name in follow_up]
    if selection is not None:
        scored, most = selection.table["elpd"].notna().sum(), selection.table["n_components"].max()
        sentences.insert(
            0,
            f"We compared {scored} candidate models, with up to {classes(most)}, by their leave-one-out "
            f"expected log predictive probability (elpd; Vehtari, Gelman & Gabry, 2017). {selection.rule}",
        )
    return sentences
