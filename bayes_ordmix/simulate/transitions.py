"""Panels whose persons move between classes."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bayes_ordmix.limits import MAX_CATEGORIES, MAX_VARIABLES
from bayes_ordmix.options import check_between, check_count, check_flag, check_share
from bayes_ordmix.simulate.geometry import equal_kl_mixture
from bayes_ordmix.simulate.sampling import Seed, as_styled, check_drawable, check_style, cut
from bayes_ordmix.simulate.simulation import Simulation
from bayes_ordmix.simulate.three_way import panel_table, spread_thresholds

_CONCENTRATION = 4.0  # of each class's shares among those who leave


def transition_panel(
    n_persons: int = 1000,
    n_items: int = 6,
    n_occasions: int = 3,
    n_categories: int = 4,
    n_components: int = 3,
    *,
    kl: float = 5.0,
    stay: float = 0.7,
    stationary: bool = False,
    weights: ArrayLike | None = None,
    correlation: float = 0.0,
    stable_trait: float = 0.0,
    response_style: float = 0.0,
    missing: float = 0.0,
    dropout: float = 0.0,
    design_seed: int = 0,
    random_seed: Seed = None,
) -> Simulation:
    """Simulate a latent transition model. Its `classes` have a column for each occasion.

    Parameters
    ----------
    n_persons, n_items, n_occasions, n_categories, n_components : int
    kl, weights, correlation
        Of the classes on the first occasion, as in `equal_kl_mixture`.
    stay : float
        The typical chance of staying in a class; each is within 0.3 of it on the logit scale.
    stationary : bool
        Whether all steps have the same transitions.
    stable_trait : float
        Every item's loading on a normal trait that a person keeps, in SDs within classes.
    response_style, missing, dropout, design_seed, random_seed
        As in `three_way_mixture`.
    """
    check_count("n_occasions", n_occasions, 2, MAX_VARIABLES // check_count("n_items", n_items, 2))
    check_count("n_categories", n_categories, 2, MAX_CATEGORIES)
    check_between("stay", stay, 0, 1)
    check_between("stable_trait", stable_trait, -10, 10)
    check_style(response_style, 0.0, n_categories)
    check_flag("stationary", stationary)
    check_share("missing", missing)
    check_share("dropout", dropout)
    mixture = equal_kl_mixture(
        n_items, n_components, kl, weights=weights, correlation=correlation, design_seed=design_seed
    )
    check_drawable(mixture, n_persons * n_occasions)
    design = np.random.default_rng(design_seed)
    thresholds = spread_thresholds(mixture, n_categories, design)
    shape, same = (1 if stationary else n_occasions - 1, n_components, n_components), np.eye(n_components)
    leaving = design.gamma(_CONCENTRATION, size=shape) * (1 - same)
    odds = stay / (1 - stay) * np.exp(design.uniform(-0.3, 0.3, shape)) * same
    steps = odds + leaving / (leaving.sum(axis=2, keepdims=True) + 1e-300)
    steps = np.broadcast_to(steps / steps.sum(axis=2, keepdims=True), (n_occasions - 1, *shape[1:]))

    rng, truth = np.random.default_rng(random_seed), replace(mixture, thresholds=thresholds)
    classes, (traits, styles) = (
        [rng.choice(n_components, n_persons, p=mixture.weights)],
        rng.standard_normal((2, n_persons)),
    )
    for step in steps:
        classes.append((rng.random((n_persons, 1)) > step.cumsum(axis=1)[classes[-1], :-1]).sum(axis=1))
    roots, answers = np.linalg.cholesky(mixture.covariances), []
    for states in classes:
        latent = mixture.means[states] + np.einsum(
            "nij,nj->ni", roots[states], rng.standard_normal((n_persons, n_items))
        )
        styled = as_styled(latent, truth, states, response_style * styles, np.zeros(n_persons))
        lasting = stable_trait * traits * np.exp(response_style * styles)
        answers.append(cut(styled + lasting[:, None] * np.sqrt(mixture.variances)[states], thresholds))
    table = panel_table(np.hstack(answers), n_occasions, missing, dropout, rng)
    return Simulation(
        table,
        np.transpose(classes),
        truth,
        styles=styles if response_style else None,
        transitions=np.array(steps),
    )
