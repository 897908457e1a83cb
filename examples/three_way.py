"""Rank the three-way model, the flattened latent model and EM + BIC on one simulated panel."""

import bayes_ordmix as bo

data = bo.simulate.three_way_mixture(1000, n_items=4, n_occasions=3, separation=6, random_seed=1).data

pairwise = {"likelihood": "pairwise", "correlations": "equal", "variances": "equal"}
fits = {
    "three-way": bo.ThreeWayGMM(data, 3, item_rank=2, occasion_rank=2, **pairwise).fit(random_seed=1),
    "flattened": bo.LatentGMM(data, 3, **pairwise).fit(random_seed=1),
    "EM + BIC": bo.EMBaseline(data).fit(random_seed=1),
}
print({name: fit.converged for name, fit in fits.items()})
for ic in ("loo", "waic"):
    print(ic, bo.compare(fits, ic=ic)[["elpd", "p", "elpd_diff", "dse"]].round(1), sep="\n")
