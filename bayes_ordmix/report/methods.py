"""A methods paragraph for a paper, stating what this fit did."""

from .. import __version__
from ..results.choice import Choice
from ..results.posterior import has_declared
from ..results.presentation import PresentedFit

_SHARING = {"zero": "fixed at zero", "equal": "equal across classes", "varying": "class-specific"}


def classes(count: int) -> str:
    return "1 class" if count == 1 else f"{count} classes"


def methods_paragraph(fit: PresentedFit, selection: Choice | None) -> str:
    data, structure, found = fit.data, fit.model.structure, fit.diagnostics
    occasions = "" if data.occasions is None else f" on {data.n_occasions} occasions"
    n_answered = data.counts[data.codes.max(axis=1) >= 0].sum()
    sentences = [
        f"We modelled the answers of {n_answered:,} persons to {data.n_items} ordinal items{occasions} as "
        f"thresholded latent variables from a Gaussian mixture with {classes(fit.n_components)}, using "
        f"bayes-ordmix {__version__}."
    ]
    if fit.n_components > 1:
        sentences.append(
            f"Thresholds were shared by the classes; latent variances were {_SHARING[structure.variances]}, "
            f"and latent correlations {_SHARING[structure.correlations]}."
        )
    else:
        sentences.append(f"Latent correlations were {'free' if structure.correlated else _SHARING['zero']}.")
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
