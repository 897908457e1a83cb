"""Time and memory of one large problem, through fitting, classifying everyone and LOO.

python benchmarks/scale.py PERSONS ITEMS COMPONENTS [--occasions T] [--correlations C] [--variances V]
"""

import argparse

from harness import show, timed

import bayes_ordmix as bo

parser = argparse.ArgumentParser(description=__doc__)
for name in ("persons", "items", "components"):
    parser.add_argument(name, type=int)
parser.add_argument("--occasions", type=int, default=1)
parser.add_argument("--correlations", default="varying")
parser.add_argument("--variances", default="varying")
parser.add_argument("--method", default="nuts")
parser.add_argument("--cores", type=int)
given = parser.parse_args()

family = {"correlations": given.correlations, "variances": given.variances}
if given.occasions == 1:
    simulation = bo.simulate.ordinal_mixture(given.persons, given.items, 5, given.components, random_seed=0)
    model = bo.LatentGMM(simulation.data, given.components, **family)
else:
    simulation = bo.simulate.three_way_mixture(
        given.persons, given.items, given.occasions, 5, given.components, random_seed=0
    )
    model = bo.ThreeWayGMM(simulation.data, given.components, **family)
with timed() as whole:
    with timed() as spent:
        fit = model.fit(given.method, cores=given.cores, random_seed=0, progressbar=False)
    show(
        parameters=model.n_parameters,
        likelihood=fit.likelihood,
        method=fit.diagnostics.method,
        converged=fit.converged,
        **spent,
    )
    agreement = bo.simulate.adjusted_rand_index(fit.predict(), simulation.classes)
    loo = fit.loo()
show(ari=agreement, elpd=loo.elpd, p=loo.p, subsampling_se=float(getattr(loo, "subsampling_se", 0)), **whole)
