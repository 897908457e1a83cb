from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from bayes_ordmix import InputError, simulate


@given(st.lists(st.tuples(st.integers(-1, 3), st.sampled_from("abc")), min_size=1, max_size=40))
def test_rand_index_agrees_with_scikit_learn(pairs):
    first, second = zip(*pairs, strict=True)
    assert simulate.adjusted_rand_index(first, second) == pytest.approx(adjusted_rand_score(first, second))


@given(st.integers(0, 1000))
def test_matching_is_the_best_permutation(seed):
    estimated, true = np.random.default_rng(seed).normal(size=(2, 4, 3, 2))
    least = min(np.abs(estimated[list(order)] - true).sum() for order in permutations(range(4)))
    assert np.abs(estimated[simulate.match_components(estimated, true)] - true).sum() == pytest.approx(least)


def test_matching_needs_as_many_components():
    with pytest.raises(InputError, match="true number of components"):
        simulate.match_components(np.zeros((2, 3)), np.zeros((3, 3)))
