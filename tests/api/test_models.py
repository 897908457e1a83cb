import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_ordmix as bo


def binary(n_items):
    return pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, n_items))).add_prefix("q")


def test_too_many_components_are_refused_with_the_counts():
    with pytest.raises(ValueError, match=r"8 parameters.*3 free"):
        bo.LatentGMM(binary(2), 3, correlations="zero")


def test_four_binary_items_do_not_identify_three_classes():
    """Goodman (1974): 14 parameters and 15 free probabilities, but rank 13."""
    with pytest.raises(ValueError, match=r"14 parameters.*only 13"):
        bo.LatentGMM(binary(4), 3, correlations="zero")
    assert bo.LatentGMM(binary(5), 3, correlations="zero").n_parameters == 17


@pytest.mark.parametrize("n_components", [2, 3])
def test_pairs_of_binary_items_identify_no_mixture(n_components):
    with pytest.raises(ValueError, match="likelihood='full'"):
        bo.LatentGMM(binary(9), n_components, correlations="zero", likelihood="pairwise")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "n_components=0"),
        ({"n_components": 17}, "from 1 to 16"),
        ({"n_components": 2.5}, "whole number"),
        ({"correlations": "free"}, "'zero', 'equal', 'varying'"),
        ({"likelihood": "exact"}, "likelihood='exact'"),
        ({"priors": {"mean": 1}}, "keys among"),
        ({"priors": {"means": -1}}, "positive"),
    ],
)
def test_bad_options_name_the_remedy(two_classes, options, message):
    with pytest.raises(bo.InputError, match=message):
        bo.LatentGMM(two_classes.data, **options)


def test_sizes_past_the_limits_are_refused_before_any_work(two_classes):
    wide = pd.DataFrame(np.random.default_rng(0).integers(4, size=(50, 100)))
    with pytest.raises(bo.InputError, match="limit is 8,000"):
        bo.LatentGMM(wide, 3, correlations="varying")
    with pytest.raises(bo.InputError, match="at most"):
        bo.LatentGMM(two_classes.data, 2).fit(draws=10**8)


def test_ranks_that_the_components_cannot_identify_give_the_largest():
    data = bo.simulate.three_way_mixture(100, random_seed=0).data
    with pytest.raises(ValueError, match="largest item_rank is 2"):
        bo.ThreeWayGMM(data, 3, item_rank=3, occasion_rank=1)
    assert bo.ThreeWayGMM(data, 3, item_rank=3, occasion_rank=1, intercept=False).structure.item_rank == 3
    assert bo.ThreeWayGMM(data, 2).options["item_rank"] == 4
    with pytest.raises(ValueError, match="occasions"):
        bo.ThreeWayGMM(binary(5), 2)


def test_a_redundant_covariate_is_an_error(two_classes):
    age = pd.DataFrame({"age": np.arange(600.0)})
    with pytest.raises(ValueError, match="'months'"):
        bo.LatentGMM(two_classes.data, 2, covariates=age.assign(months=12 * age["age"]))


def test_the_prior_makes_category_shares_flat_dirichlet(two_classes):
    prior = bo.LatentGMM(two_classes.data, 2).sample_prior_predictive(400, random_seed=0)
    lowest = (prior["prior_predictive"]["responses"].isel(item=0) == 1).mean("person").to_numpy().ravel()
    assert stats.kstest(lowest, stats.beta(1, 3).cdf).pvalue > 0.01


def test_tighter_priors_pool_the_classes(two_classes, quick):
    def gap(**priors):
        fit = bo.LatentGMM(two_classes.data, 2, variances="varying", priors=priors).fit(**quick)
        return float(np.abs(np.log(fit.mixtures.sds**2)).mean(0).std(0).mean())

    assert gap(log_sds=0.002) < 0.2 * gap()


@pytest.mark.reference_data
@pytest.mark.parametrize(
    ("name", "n_components", "published"),
    [
        ("carcinoma", 2, -317.2568),
        ("carcinoma", 3, -293.705),
        ("values", 1, -543.6498),
        ("values", 2, -504.4677),
    ],
)
def test_maximum_likelihood_reaches_the_published_values(shared, name, n_components, published):
    model = bo.LatentGMM(bo.read(shared / "data" / f"{name}.csv"), n_components, correlations="zero")
    assert model.maximum_log_likelihood(random_seed=0) == pytest.approx(published, abs=0.01)
