from io import StringIO
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure

import bayes_ordmix as bo
from bayes_ordmix import plots
from bayes_ordmix.plots.style import series_style

NAMES = [r"from $5 to $\x", "<b>x</b>", "_hidden", "=1+1"]
QUICK = {"method": "laplace", "cores": 1, "random_seed": 0, "progressbar": False}


@pytest.fixture(scope="module")
def choice():
    table = bo.simulate.three_way_mixture(400, 4, 3, random_seed=0).table
    table = table.rename(columns={f"item{n}": name for n, name in enumerate(NAMES, 1)}, level=0)
    return bo.select(
        table,
        [3],
        correlations="equal",
        variances="equal",
        factors=1,
        response_style=False,
        item_rank=2,
        occasion_rank=2,
        **QUICK,
    )


@pytest.fixture(scope="module")
def fit(choice):
    return choice.best


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize(
    "name", sorted(set(plots.__all__) - {"certainty", "flows", "persons", "selection", "trajectories"})
)
def test_item_names_stay_text(fit, ax, name):
    assert getattr(plots, name)(fit, ax=ax) is ax
    image = StringIO()
    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(image, format="svg")
    text = "".join(ElementTree.fromstring(image.getvalue()).itertext())
    assert all(item in text for item in NAMES)


def test_profiles_show_the_tables_values_in_the_order_asked(fit, ax):
    plots.profiles(fit, items=NAMES[::-1], ax=ax)
    expected = fit.expected_scores().loc[2].loc[NAMES[::-1]]
    np.testing.assert_allclose(ax.lines[2].get_xdata(), expected["mean"])
    np.testing.assert_allclose(
        np.array(ax.collections[2].get_segments())[..., 0], expected[["lower", "upper"]]
    )


def test_trajectories_follow_one_item(fit, ax):
    plots.trajectories(fit, items=NAMES[1], scale="latent", ax=ax)
    np.testing.assert_allclose(ax.lines[1].get_ydata(), fit.latent_means()["mean"][1][NAMES[1]])


def test_bars_have_the_widths_of_the_probabilities(fit, ax):
    bars = plots.response_probabilities(fit, items=NAMES[2], ax=ax).collections[0].get_paths()
    widths = np.array([bar.get_extents().width for bar in bars[:5]])
    np.testing.assert_allclose(widths / widths.sum(), fit.response_probabilities()["mean"][0][NAMES[2]][1])


def test_a_pair_is_drawn_in_its_own_cell(fit, ax):
    cells = plots.correlations(fit, 1, ax=ax).images[0].get_array()
    assert cells[3, 0] == pytest.approx(fit.correlations()["mean"][1, NAMES[0], NAMES[3]])


def test_certainty_marks_the_median(fit, ax):
    sureness = fit.predict_proba()[0][fit.predict() == 0]
    median = plots.certainty(fit, ax=ax).lines[0].get_xdata()[0]
    assert median == pytest.approx(sureness.quantile(0.5, "lower"))


@pytest.mark.parametrize("factors", [[(1, 0)], [(1, 0), (0, 1)]])
def test_persons_stand_at_their_positions(fit, ax, factors):
    points = plots.persons(fit, factors, ax=ax).lines[0]
    np.testing.assert_allclose(points.get_xdata(), fit.positions()[1, 0][fit.predict() == 0])


def test_selection_rings_the_choice_on_a_new_figure(choice):
    ax = choice.plot()
    pyplot.close(ax.figure)
    [ring] = (line for line in ax.lines if line.get_markerfacecolor() == "none")
    np.testing.assert_allclose(ring.get_xydata(), choice.table.query("chosen")[["n_components", "elpd_diff"]])


def test_sixteen_classes_differ_without_colour():
    assert len({(own["marker"], own["linestyle"]) for own in map(series_style, range(16))}) == 16


def test_bad_options_are_refused(fit, ax):
    for plot, options, message in (
        (plots.profiles, {"items": ["z"]}, "'z'"),
        (plots.profiles, {"scale": "raw"}, "'latent'"),
        (plots.correlations, {"component": 3}, "from 0 to 2"),
        (plots.persons, {"factors": [(5, 5)]}, "one or two of"),
    ):
        with pytest.raises(bo.InputError, match=message):
            plot(fit, ax=ax, **options)
