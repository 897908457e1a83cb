"""Time and memory of one large problem, through fitting, classifying everyone and LOO.

python benchmarks/scale.py PERSONS ITEMS COMPONENTS [--factors Q] [--open] [--occasions T] [--seed S]

Without factors the classes have their own covariances. With `--open`, the data choose the family.
"""

import argparse

import numpy as np
from harness import show, timed

import bayes_ordmix as bo

parser = argparse.ArgumentParser(description=__doc__)
for name in ("persons", "items", "components"):
    parser.add_argument(name, type=int)
parser.add_argument("--factors", type=int, default=0)
parser.add_argument("--open", action="store_true")
parser.add_argument("--occasions", type=int, default=1)
parser.add_argument("--method", default="nuts")
parser.add_argument("--seed", type=int, default=0)
given = parser.parse_args()

family = {"factors": given.factors} if given.factors else {"correlations": "varying", "variances": "varying"}
family = {} if given.open else family
if given.occasions == 1:
    traits = {"factors": given.factors, "correlation": 0.3} if given.factors else {}
    simulation = bo.simulate.ordinal_mixture(
        given.persons, given.items, 5, given.components, **traits, random_seed=given.seed
    )
    model = bo.LatentGMM(simulation.data, given.components, **family)
else:
    simulation = bo.simulate.three_way_mixture(
        given.persons, given.items, given.occasions, 5, given.components, random_seed=given.seed
    )
    model = bo.ThreeWayGMM(simulation.data, given.components, **family)
with timed() as whole:
    with timed() as spent:
        fit = model.fit(given.method, random_seed=0, progressbar=False)
    show(model=model.describe(), parameters=model.n_parameters)
    show(likelihood=fit.likelihood, method=fit.diagnostics.method, verdict=fit.verdict, **spent)
    classes, loo = fit.predict().to_numpy(), fit.loo()
some = np.random.default_rng(0).permutation(given.persons)[:5000]
by_truth = simulation.truth.class_probabilities(simulation.data.codes[some]).argmax(axis=1)
ari, ceiling = (
    bo.simulate.adjusted_rand_index(each, simulation.classes[some]) for each in (classes[some], by_truth)
)
show(ari=ari, ari_of_the_truth=ceiling, elpd=loo.elpd, p=loo.p, **whole)
