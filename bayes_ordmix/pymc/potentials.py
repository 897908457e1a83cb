"""The two likelihoods as PyMC potentials of weights, means, covariances and thresholds."""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import constant_fold

from ..core.patterns import Patterns
from ..core.structure import Structure
from ..data import OrdinalData
from ..data.description import item_kinds
from ..engines import choose_engine
from ..errors import InputError
from .ops import LogDensity, join
from .term import MixtureVector, Term


def mixture_term(
    kind: str,
    data: OrdinalData,
    structure: Structure,
    *parameters: Any,
    style: Any,
    tilts: Any,
    trait: Any = None,
    markov: Any = None,
    coding: Any = None,
) -> Any:
    """Return the log-likelihood of weights, means, covariances and thresholds, for any K."""
    *classes, thresholds = parameters
    if (tilts is None) == bool(structure.nominal):
        raise InputError("tilts= goes with nominal items, and only with them. Add it, or leave it out.")
    optional = (np.zeros(0) if each is None else each for each in (style, tilts, trait, markov))
    tensors = [pt.as_tensor(each) for each in (*classes, *optional, thresholds)]
    structure = replace(
        structure, n_factors=0, scales=(), styled=style is not None, traited=trait is not None
    )
    lengths = constant_fold([tensor.shape for tensor in tensors], raise_not_constant=False)  # draws nothing
    shapes = [tuple(pt.as_tensor(length).eval(mode="FAST_COMPILE").tolist()) for length in lengths]
    by_person = len(shapes[0]) == 2
    n_components = shapes[0][-1] if shapes[0] else 1
    form = MixtureVector(
        replace(structure, n_components=n_components),
        len(data.codes) if by_person else 1,
        len(coding.columns) if coding else 0,
    )
    wanted = form.shapes | ({} if by_person else {"weights": (n_components,)})
    wanted |= {} if structure.nominal else {"tilts": (0,)}
    if shapes[2] == wanted["covariances"][1:]:
        tensors[2], shapes[2] = pt.broadcast_to(tensors[2], wanted["covariances"]), wanted["covariances"]
    for label, shape in zip(wanted, shapes, strict=True):
        if shape != wanted[label]:
            if label == "markov":
                raise InputError("transitions does not fit. Give a K × K matrix, or one for each step.")
            raise InputError(
                f"{label} has shape {shape}. For these data and {n_components} components, "
                f"give it shape {wanted[label]}."
            )
    rows = np.arange(float(len(data.codes)))[:, None]
    design = coding.design(data.other) if coding else rows[:, : int(form.weight_rows > 1)]
    engine = choose_engine(kind, Patterns.of(data, design), form.structure)
    return LogDensity(Term(data, form, engine, coding)).of(join(tensors))


def _potential(
    name: str, kind: str, data: OrdinalData, correlated: bool, *parameters: Any, **optional: Any
) -> Any:
    if not isinstance(data, OrdinalData):
        raise InputError(f"data is a {type(data).__name__}. Pass OrdinalData(table), or the result of read.")
    if kind == "pairwise" and len(data.variables) < 2:
        raise InputError("The pairwise likelihood needs at least two items. Use full_potential.")
    chain = optional.pop("chain", {})
    categories, correlations = tuple(data.n_categories.tolist()), "varying" if correlated else "zero"
    structure = Structure(
        categories,
        data.n_occasions,
        1,
        correlations,
        "varying",
        0,
        0,
        separable=False,
        **item_kinds(data, flattened=False),
    )
    return pm.Potential(name, mixture_term(kind, data, replace(structure, **chain), *parameters, **optional))


def pairwise_potential(
    name: str,
    data: OrdinalData,
    weights: Any,
    means: Any,
    covariances: Any,
    thresholds: Any,
    *,
    style: Any = None,
    tilts: Any = None,
) -> Any:
    """Add the pairwise log-likelihood to the current PyMC model, for `from_pymc` or `calibrate`.

    With three-way data, variable ``occasion * n_items + item`` is that item on that occasion.

    Parameters
    ----------
    name : str
    data : OrdinalData
        Its counts, survey weights and missing answers are used.
    weights : tensor of shape (components,) or (rows, components)
        One set for everyone, or one for each row of the data, in the order of ``data.index``.
    means : tensor of shape (components, variables)
    covariances : tensor of shape (components, variables, variables) or (variables, variables)
        Only the lower triangle is read.
    thresholds : tensor of shape (thresholds,)
        Item after item, as from `ordered_thresholds`. A continuous item has two: where its mean, less
        and plus half its SD, lies on the latent scale.
    style : tensor of shape (2,), optional
        The stretch and the shift of a response style. Keep the stretch positive, or their signs may swap.
    tilts : tensor of shape (components, nominal items, most categories), optional
        Each class's log odds for the categories of nominal items, against those that the thresholds give.
        Give such items mean 0, variance 1 and no correlations.

    Returns
    -------
    TensorVariable
        Minus infinity where the parameters are not those of a mixture.

    Raises
    ------
    InputError
        If a shape does not fit the data.
    """
    return _potential(
        name, "pairwise", data, True, weights, means, covariances, thresholds, style=style, tilts=tilts
    )


def full_potential(
    name: str,
    data: OrdinalData,
    weights: Any,
    means: Any,
    covariances: Any,
    thresholds: Any,
    *,
    style: Any = None,
    tilts: Any = None,
    correlated: bool = True,
) -> Any:
    """Add the log probability of the whole response patterns to the current PyMC model.

    It is found by expectation propagation, whose bias `from_pymc` corrects. To sample it in any other way
    with a survey design, follow it with `calibrate`.

    Parameters
    ----------
    name, data, weights, means, covariances, thresholds, style, tilts
        As in `pairwise_potential`.
    correlated : bool
        False takes all correlations as zero, which is exact and much faster.

    Returns
    -------
    TensorVariable
    """
    return _potential(
        name, "full", data, correlated, weights, means, covariances, thresholds, style=style, tilts=tilts
    )


def transition_potential(
    name: str,
    data: OrdinalData,
    weights: Any,
    transitions: Any,
    means: Any,
    covariances: Any,
    thresholds: Any,
    *,
    style: Any = None,
    tilts: Any = None,
    trait: Any = None,
    correlated: bool = True,
) -> Any:
    """Add the log probability of a panel whose persons move between classes to the current PyMC model.

    Parameters
    ----------
    name, data, means, covariances, thresholds, style, tilts, correlated
        As in `full_potential`, but of the items on one occasion.
    weights : tensor of shape (components,)
        On the first occasion.
    transitions : tensor of shape (components, components) or (occasions - 1, components, components)
        From the row's class to the column's. Name the columns' dimension ``component_2``.
    trait : tensor of shape (items,), optional
        The loadings on a stable trait, in SDs within classes.

    Returns
    -------
    TensorVariable
    """
    if getattr(data, "n_occasions", 2) < 2:
        raise InputError(
            "These data have no occasions. Build them with id= and occasion=, or use full_potential."
        )
    transitions = pt.as_tensor(transitions)
    chain = {
        "n_occasions": 1,
        "n_waves": getattr(data, "n_occasions", 2),
        "stationary": transitions.ndim == 2,
    }
    markov = pt.log(join([weights, pt.moveaxis(pt.atleast_Nd(transitions, n=3), 0, 2)]))
    optional = {"style": style, "tilts": tilts, "trait": trait, "markov": markov, "chain": chain}
    return _potential(name, "full", data, correlated, weights, means, covariances, thresholds, **optional)
