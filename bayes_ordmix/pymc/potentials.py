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
from ..engines import choose_engine
from ..errors import InputError
from .ops import LogDensity, join
from .term import MixtureVector, Term


def mixture_term(kind: str, data: OrdinalData, structure: Structure, *parameters: Any, style: Any) -> Any:
    """Return the log-likelihood of weights, means, covariances and thresholds, for any K."""
    *classes, thresholds = parameters
    tensors = [pt.as_tensor(each) for each in (*classes, np.zeros(0) if style is None else style, thresholds)]
    structure = replace(structure, n_factors=0, scales=(), styled=style is not None)
    lengths = constant_fold([tensor.shape for tensor in tensors], raise_not_constant=False)  # draws nothing
    shapes = [tuple(pt.as_tensor(length).eval(mode="FAST_COMPILE").tolist()) for length in lengths]
    by_person = len(shapes[0]) == 2
    n_components = shapes[0][-1] if shapes[0] else 1
    form = MixtureVector(replace(structure, n_components=n_components), len(data.codes) if by_person else 1)
    wanted = form.shapes | ({} if by_person else {"weights": (n_components,)})
    if shapes[2] == wanted["covariances"][1:]:
        tensors[2], shapes[2] = pt.broadcast_to(tensors[2], wanted["covariances"]), wanted["covariances"]
    for label, shape in zip(wanted, shapes, strict=True):
        if shape != wanted[label]:
            raise InputError(
                f"{label} has shape {shape}. For these data and {n_components} components, "
                f"give it shape {wanted[label]}."
            )
    rows = np.arange(float(len(data.codes)))[:, None]
    engine = choose_engine(kind, Patterns.of(data, rows[:, : int(form.weight_rows > 1)]), form.structure)
    return LogDensity(Term(data, form, engine)).of(join(tensors))


def _potential(
    name: str, kind: str, data: OrdinalData, correlated: bool, style: Any, *parameters: Any
) -> Any:
    if not isinstance(data, OrdinalData):
        raise InputError(f"data is a {type(data).__name__}. Pass OrdinalData(table), or the result of read.")
    if kind == "pairwise" and len(data.variables) < 2:
        raise InputError("The pairwise likelihood needs at least two items. Use full_potential.")
    categories, correlations = tuple(data.n_categories.tolist()), "varying" if correlated else "zero"
    structure = Structure(categories, data.n_occasions, 1, correlations, "varying", 0, 0, separable=False)
    return pm.Potential(name, mixture_term(kind, data, structure, *parameters, style=style))


def pairwise_potential(
    name: str,
    data: OrdinalData,
    weights: Any,
    means: Any,
    covariances: Any,
    thresholds: Any,
    *,
    style: Any = None,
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
        Item after item, as from `ordered_thresholds`.
    style : tensor of shape (2,), optional
        The stretch and the shift of a response style. Keep the stretch positive, or their signs may swap.

    Returns
    -------
    TensorVariable
        Minus infinity where the parameters are not those of a mixture.

    Raises
    ------
    InputError
        If a shape does not fit the data.
    """
    return _potential(name, "pairwise", data, True, style, weights, means, covariances, thresholds)


def full_potential(
    name: str,
    data: OrdinalData,
    weights: Any,
    means: Any,
    covariances: Any,
    thresholds: Any,
    *,
    style: Any = None,
    correlated: bool = True,
) -> Any:
    """Add the log probability of the whole response patterns to the current PyMC model.

    It is found by expectation propagation, whose bias `from_pymc` corrects. To sample it in any other way
    with a survey design, follow it with `calibrate`.

    Parameters
    ----------
    name, data, weights, means, covariances, thresholds, style
        As in `pairwise_potential`.
    correlated : bool
        False takes all correlations as zero, which is exact and much faster.

    Returns
    -------
    TensorVariable
    """
    return _potential(name, "full", data, correlated, style, weights, means, covariances, thresholds)
