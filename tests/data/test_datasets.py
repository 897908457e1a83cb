import numpy as np
import pandas as pd
import pytest

from bayes_ordmix import OrdinalData
from bayes_ordmix.datasets import BIOPSY_ITEMS, PHQ9_ITEMS, PHQ9_LABELS, load_biopsy, load_phq9


def test_phq9_is_coded_without_options():
    data = OrdinalData(load_phq9(), PHQ9_ITEMS)
    assert data.n_persons == 5533
    assert data.categories == {item: [0, 1, 2, 3] for item in PHQ9_ITEMS}
    assert data.item_labels == PHQ9_LABELS


def test_biopsy_has_ten_points_although_mitoses_never_takes_nine():
    table = load_biopsy()
    assert table["class"].value_counts().to_dict() == {"benign": 458, "malignant": 241}
    assert 9 not in table["mitoses"].to_numpy()
    assert OrdinalData(table, BIOPSY_ITEMS).n_categories.tolist() == [10] * 9


@pytest.mark.reference_data
def test_embedded_data_equal_the_originals(shared):
    pd.testing.assert_frame_equal(load_biopsy(), pd.read_csv(shared / "data/wisconsin_biopsy.csv"))
    original = pd.read_csv(shared / "data/nhanes_phq9_2017.csv")
    original[PHQ9_ITEMS] = original[PHQ9_ITEMS].replace([7, 9], np.nan)
    columns = [*PHQ9_ITEMS, "RIAGENDR", "RIDAGEYR"]
    pd.testing.assert_frame_equal(load_phq9()[columns], original[columns])
