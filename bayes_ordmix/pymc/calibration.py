"""The package's calibration, written into a PyMC model for any sampler."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from ..core.patterns import Patterns
from ..core.stretch import Stretch
from ..core.target import Target
from ..engines import choose_engine
from ..errors import ConvergenceWarning, InputError
from ..inference.calibration import needs_calibration, score_variability, stretch_at
from ..inference.multistart import search
from ..inference.rivals import settled
from ..options import check_count
from ..progress import Progress
from .anchoring import Scaled, rescale
from .graph import INTERPRETED, Graph
from .ops import join, split
from .reading import CALIBRATION, mixture_potentials


def calibrate(model: pm.Model | None = None, *, starts: int = 4, random_seed: Any = None) -> Stretch:
    """Give a model's posterior the width that its pairwise or survey-weighted likelihood warrants.

    `from_pymc` does this by itself; this is for ``pm.sample``. Call it once, when the model is complete. It
    finds the best mode, adds the potential ``"calibration"``, which stretches the likelihood, and starts
    the chains at the mode.
    The model must be identified, up to the order of its components.

    Parameters
    ----------
    model : pm.Model, optional
        The current one by default. It is changed in place.
    starts : int
        Random partitions of the persons to start from.
    random_seed : int or numpy.random.Generator, optional

    Returns
    -------
    Stretch
        The likelihood's peak (``centre``) on the unconstrained scale, and the ``factors`` along its ``axes``.

    Raises
    ------
    InputError
        If the model has none of this package's potentials, has discrete variables or is calibrated
        already.

    Warns
    -----
    ConvergenceWarning
        If the best point found is not a peak.
    """
    model, rng = pm.modelcontext(model), np.random.default_rng(random_seed)
    if any(isinstance(transform, Scaled) for transform in model.rvs_to_transforms.values()):
        raise InputError("This model is calibrated already. Sample it as it is, or build it anew.")
    potentials = mixture_potentials(model)
    graphs = [Graph(model, potential, mode=INTERPRETED) for potential in potentials]  # quicker than compiling
    found = search(_target(graphs[0]), rng, check_count("starts", starts), 1, Progress(False))
    mode = settled(found, False, 1).best
    if not mode.is_peak:
        warnings.warn(
            "The optimiser found no clear peak, so the calibration is not to be trusted. Check that the "
            "model is identified, and give it initial values or more starts.",
            ConvergenceWarning,
            stacklevel=2,
        )
    stretch, whitening = Stretch(mode.free, mode.whitening, np.ones(len(mode.free))), mode.whitening
    if any(needs_calibration(graph.term.engine, graph.term.data) for graph in graphs):
        scores = [
            score_variability(replace(mode, target=_target(graph)), graph.term.data, rng)[0]
            for graph in graphs
        ]
        prior = Graph(model, potentials[0], tuple(potentials), INTERPRETED)
        stretch, whitening = stretch_at(mode, np.sum(scores, axis=0), prior)

    shapes, values = graphs[0].shapes, [model.rvs_to_values[rv] for rv in model.free_RVs]
    raw, at_mode = model.logp(potentials), graphs[0].declared(mode.free[None])
    centre, size = pytensor.shared(stretch.centre), len(mode.free)
    both = pytensor.shared(stretch.matrix) @ (join(rescale(model, mode.free, whitening, shapes)) - centre)
    shrunk = dict(zip(values, split(centre + both[:size], shapes), strict=True))
    stretched = graph_replace(raw, shrunk, strict=False) - 0.5 * (both[size:] ** 2).sum()
    for rv in model.free_RVs:
        model.set_initval(rv, at_mode[rv.name][1][0])
    with model:
        pm.Potential(CALIBRATION, stretched - pt.sum(potentials))
    return stretch


def _target(graph: Graph) -> Target:
    data, cells = graph.term.data, graph.cells
    patterns = graph.term.engine.patterns
    if not graph.term.coding:
        patterns = Patterns.of(
            data, np.zeros((len(data.codes), 0)) if cells is None else cells[:, None] * 1.0
        )
    return Target(graph, choose_engine(graph.term.engine.name, patterns, graph.structure))
