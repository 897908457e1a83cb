"""Find two groups among 699 biopsies from nine ordinal scores, and check them against the diagnosis."""

import pandas as pd

import bayes_ordmix as bo
from bayes_ordmix.datasets import BIOPSY_ITEMS, load_biopsy

biopsies = load_biopsy()
data = bo.OrdinalData(biopsies, BIOPSY_ITEMS)
print(data)

fit = bo.LatentGMM(data, n_components=2, correlations="zero").fit(random_seed=1)
print(fit)
print(pd.crosstab(fit.predict(), biopsies["class"]))

baseline = bo.EMBaseline(data).fit(random_seed=1)
ranking = bo.compare({"latent": fit, f"EM + BIC, K={baseline.n_components}": baseline})
print(ranking[["elpd", "p", "elpd_diff", "dse"]].round(1))
