"""A methods paragraph for a paper, stating what this fit did."""

from .. import __version__
from ..core.structure import Structure
from ..results.choice import Choice
from ..results.posterior import has_declared
from ..results.presentation import PresentedFit

_SHARING = {"zero": "fixed at zero", "equal": "equal across classes", "varying": "class-specific"}


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("es" if noun.endswith("s") else "s") * (count != 1)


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


def methods_paragraph(fit: PresentedFit, selection: Choice | None) -> str:
    data, structure, found = fit.data, fit.model.structure, fit.diagnostics
    occasions = "" if data.occasions is None else f" on {data.n_occasions} occasions"
    n_answered = data.counts[data.codes.max(axis=1) >= 0].sum()
    sentences = [
        f"We modelled the answers of {n_answered:,} persons to {data.n_items} ordinal items{occasions} as "
        f"thresholded latent variables from a Gaussian mixture with {classes(structure.n_components)}, using "
        f"bayes-ordmix {__version__}."
    ]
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
    sentences.append(
        "We used the full likelihood of each response pattern."
        if fit.likelihood == "full"
        else "We used the pairwise likelihood, with a curvature adjustment."
    )
    if (data.codes < 0).any():
        how = "at random" if fit.likelihood == "full" else "completely at random"
        sentences.append(f"All given answers were used; the others were taken to be missing {how}.")
    parts = {"weights": data.weights, "clusters": data.cluster, "strata": data.strata}
    if design := [name for name, part in parts.items() if part is not None]:
        sentences.append(f"Inference allowed for the survey's {' and '.join(design)}.")
    chains, draws = fit.posterior.sizes["chain"], fit.posterior.sizes["draw"]
    sentences.append(
        f"The posterior was sampled by NUTS ({chains} × {draws:,} draws kept; largest R-hat "
        f"{found.r_hat:.3f}, least bulk effective sample size {found.ess_bulk:,.0f})."
        if found.method == "nuts"
        else f"The posterior was approximated by Laplace's method ({chains * draws:,} draws)."
    )
    if selection is not None:
        scored = selection.table["elpd"].notna().sum()
        sentences.append(
            f"We compared {scored} candidate models by their leave-one-out expected log predictive "
            f"probability (elpd). {selection.rule}"
        )
    sentences.append("Estimates are posterior means with 90% equal-tailed intervals.")
    return " ".join(sentences)
