import numpy as np
import pytest

from bayes_ordmix import InputError, study
from bayes_ordmix.study.replicate import Outcome
from bayes_ordmix.study.store import open_store


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Right in one repetition of four per category, less one; two binary items are not identified."""
    grid = {
        "n_persons": [100, 400],
        "n_items": [2, 4],
        "n_categories": ["continuous", 3, 2],
        "n_components": 2,
    }
    design = study.Design(grid, {"$a^$": {"model": "em"}}, repetitions=4)
    folder = tmp_path_factory.mktemp("figures")
    with open_store(folder) as store:
        store.adopt(design)
        for cell in design.cells:
            for repetition in range(4):
                key, right = (cell.key, repetition, "$a^$"), repetition < (cell.category_count or 5) - 1
                measures = {
                    "accuracy": right,
                    "estimated_components": 3 - right,
                    "mean_error": cell.n_persons**-0.5,
                }
                unidentified = cell.n_items == cell.n_categories == 2
                store.add(
                    Outcome(key, "not identified") if unidentified else Outcome(key, "ok", "", measures)
                )
    return study.load(folder)


def test_heat_map_shows_values_and_unidentified_cells(results):
    ax = study.plot_heat_map(results).axes[0]
    assert [text.get_text() for text in ax.texts] == ["n.i.", "0.50", "1.00", "0.25", "0.50", "1.00"]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "3", "ct"]


def test_accuracy_has_a_curve_per_number_of_items(results):
    curves = [line.get_xydata().tolist() for line in study.plot_accuracy(results).axes[0].lines]
    assert curves == [[[1, 0.5], [2, 1]], [[0, 0.25], [1, 0.5], [2, 1]]]


def test_boxes_show_the_median_number_of_components(results):
    ax = study.plot_components(results.where(n_items=4)).axes[0]
    assert [line.get_ydata()[0] for line in ax.lines if line.get_linewidth() == 3] == [3, 2.5, 2]


def test_an_error_of_one_over_root_n_lies_on_the_guide(results):
    figure = study.plot_error_by_size(results)
    figure.draw_without_rendering()  # the estimator's name is not valid mathematics
    error, guide = figure.axes[0].lines
    np.testing.assert_allclose(error.get_xydata(), guide.get_xydata())


def test_an_absent_level_lists_the_present_ones(results):
    with pytest.raises(InputError, match=r"n_items = 3.*\[2, 4\]"):
        results.where(n_items=3)
