"""The works that a methods paragraph may cite, by their citation."""

REFERENCES = {
    "Bakk & Kuha, 2018": "Bakk, Z., & Kuha, J. (2018). Two-step estimation of models between latent classes "
    "and external variables. Psychometrika, 83, 871-892.",
    "Bolck, Croon & Hagenaars, 2004": "Bolck, A., Croon, M., & Hagenaars, J. (2004). Estimating latent "
    "structure models with categorical variables. Political Analysis, 12, 3-27.",
    "Hennig, 2007": "Hennig, C. (2007). Cluster-wise assessment of cluster stability. Computational "
    "Statistics & Data Analysis, 52, 258-271.",
    "Hoffman & Gelman, 2014": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler. Journal of "
    "Machine Learning Research, 15, 1593-1623.",
    "Muthén & Asparouhov, 2022": "Muthén, B., & Asparouhov, T. (2022). Latent transition analysis with "
    "random intercepts (RI-LTA). Psychological Methods, 27, 1-16.",
    "Ranalli & Rocci, 2016": "Ranalli, M., & Rocci, R. (2016). Mixture models for ordinal data: a pairwise "
    "likelihood approach. Statistics and Computing, 26, 529-547.",
    "Ribatet, Cooley & Davison, 2012": "Ribatet, M., Cooley, D., & Davison, A. C. (2012). Bayesian inference "
    "from composite likelihoods, with an application to spatial extremes. Statistica Sinica, 22, 813-845.",
    "Vehtari, Gelman & Gabry, 2017": "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model "
    "evaluation using leave-one-out cross-validation and WAIC. Statistics and Computing, 27, 1413-1432.",
}
