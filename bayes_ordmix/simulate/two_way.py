"""Persons × items data, thresholded as in Haslbeck, Vermunt and Waldorp's study."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_ordmix.errors import InputError
from bayes_ordmix.limits import MAX_CATEGORIES
from bayes_ordmix.options import check_between, check_count, check_share
from bayes_ordmix.simulate.geometry import equal_kl_mixture
from bayes_ordmix.simulate.mixture import Mixture
from bayes_ordmix.simulate.sampling import (
    Seed,
    as_styled,
    check_style,
    check_trait,
    cut,
    draw_persons,
    item_names,
    reshape_traits,
    skip_at_random,
)
from bayes_ordmix.simulate.simulation import Simulation, answer_table

SCALE_ENDS = (0.01, 0.99)  # quantiles, as in the study's archive; its text says 0.005 and 0.995
MAX_SKEW = 3


def ordinal_mixture(
    n_persons: int = 1000,
    n_items: int = 10,
    n_categories: int | None = 5,
    n_components: int = 3,
    kl: float = 3.5,
    *,
    weights: ArrayLike | None = None,
    correlation: float = 0.0,
    factors: int = 0,
    trait: str = "normal",
    response_style: float = 0.0,
    style_shift: float = 0.0,
    skew: float = 0.0,
    missing: float = 0.0,
    random_classes: bool = False,
    fixed_thresholds: bool = False,
    design_seed: int = 0,
    random_seed: Seed = None,
) -> Simulation:
    """Simulate ordinal answers from equally separated Gaussian components.

    This is `from_mixture` applied to `equal_kl_mixture`, which describe the parameters.
    The components do not depend on ``random_seed``.
    """
    mixture = equal_kl_mixture(
        n_items,
        n_components,
        kl,
        weights=weights,
        correlation=correlation,
        factors=factors,
        design_seed=design_seed,
    )
    return from_mixture(
        mixture,
        n_persons,
        n_categories,
        trait=trait,
        response_style=response_style,
        style_shift=style_shift,
        skew=skew,
        missing=missing,
        random_classes=random_classes,
        fixed_thresholds=fixed_thresholds,
        random_seed=random_seed,
    )


def from_mixture(
    mixture: Mixture,
    n_persons: int = 1000,
    n_categories: int | None = 5,
    *,
    trait: str = "normal",
    response_style: float = 0.0,
    style_shift: float = 0.0,
    skew: float = 0.0,
    missing: float = 0.0,
    random_classes: bool = False,
    fixed_thresholds: bool = False,
    random_seed: Seed = None,
) -> Simulation:
    """Draw persons from a mixture, and cut each item into equal intervals between its 1% and 99% quantiles.

    Parameters
    ----------
    mixture : Mixture
        Two-way. Any thresholds that it has are replaced.
    n_persons : int
    n_categories : int or None
        ``None`` leaves the values continuous.
    trait : {"normal", "skewed", "floor"}
        The distribution of the mixture's factors within components: gamma with shape 2 if skewed, or
        with the lowest 40% of persons at one value.
    response_style, style_shift : float
        A person of standard normal style ``z`` sees each item's thresholds drawn towards their mean by
        ``exp(-response_style * z)``, and lowered by ``style_shift * z`` SDs. Real questionnaires show
        stretches of 0.3 to 0.6.
    skew : float
        Moves the threshold at the share ``u`` of the range to ``u ** exp(-skew)``, and leaves the labels
        equally spaced. At 1, with five categories, over half the answers are in the lowest.
    missing : float
        The probability that an answer is missing, completely at random.
    random_classes : bool
        Draw each person's class, rather than fix the class sizes.
    fixed_thresholds : bool
        Use the population's quantiles rather than the sample's.
    random_seed : int, SeedSequence or Generator, optional
    """
    if mixture.means.ndim != 2:
        raise InputError("This mixture has occasions. Simulate it with three_way_mixture.")
    check_thresholding(n_categories, skew, missing)
    check_trait(mixture, trait)
    check_style(response_style, style_shift, n_categories)
    rng = np.random.default_rng(random_seed)
    classes, latent = draw_persons(mixture, n_persons, random_classes, rng)
    latent = reshape_traits(latent, mixture, classes, trait, rng)
    items = pd.Index(item_names(mixture.n_items))
    if n_categories is None:
        skip_at_random(latent, missing, rng)
        return Simulation(pd.DataFrame(latent, columns=items), classes, replace(mixture, thresholds=None))

    if fixed_thresholds:
        low, high = (mixture.quantiles(end) for end in SCALE_ENDS)
    else:
        low, high = np.quantile(latent, SCALE_ENDS, axis=0)
    shares = np.arange(1, n_categories) / n_categories
    thresholds = low[:, None] + np.outer(high - low, shares ** np.exp(-skew))
    midpoints = low[:, None] + np.outer(high - low, (np.arange(n_categories) + 0.5) / n_categories)
    truth, styles = replace(mixture, thresholds=thresholds), None
    if response_style or style_shift:
        styles = rng.standard_normal(n_persons)
        latent = as_styled(latent, truth, classes, response_style * styles, style_shift * styles)
    answers = cut(latent, thresholds)
    skip_at_random(answers, missing, rng)
    return Simulation(answer_table(answers, items), classes, truth, midpoints, styles)


def check_thresholding(n_categories: int | None, skew: float, missing: float) -> None:
    if n_categories is not None:
        check_count("n_categories", n_categories, 2, MAX_CATEGORIES)
    check_between("skew", skew, -MAX_SKEW, MAX_SKEW)
    check_share("missing", missing)
