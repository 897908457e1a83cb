import copy
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import bayes_ordmix as bo
from bayes_ordmix.report import blocks

NAMES = ["<b>x</b>", "=1+1", '"><script>', "睡眠 $a$"]
QUICK = {"method": "laplace", "cores": 1, "random_seed": 0, "progressbar": False}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def choice():
    table = bo.simulate.ordinal_mixture(400, 4, 4, 2, kl=5, random_seed=0).table.set_axis(NAMES, axis=1)
    rng = np.random.default_rng(0)
    data = bo.OrdinalData(table, weights=rng.uniform(1, 2, 400))
    covariates = pd.DataFrame({"<i>age": rng.standard_normal(400)})
    return bo.select(data, [1, 2], correlations="zero", variances="equal", covariates=covariates, **QUICK)


def test_the_page_is_complete_self_contained_and_escaped(choice, tmp_path):
    fit = choice.best
    baseline = bo.EMBaseline(fit.data, [1, 2]).fit(random_seed=0, progressbar=False)
    fit.report(tmp_path / "report.html", choice, baseline)
    page = Page(tmp_path / "report.html")
    assert not page.tags & {"b", "i", "script", "link"}
    assert "img" in page.tags and all(link.startswith(("#", "data:")) for link in page.links)
    numbers = [
        f"{fit.class_sizes()['mean'][1]:.3f}",
        f"{fit.odds_ratios()['odds_ratio'].iloc[0]:.3f}",
        f"{baseline.loo().elpd:,.1f}",
    ]
    for expected in (*NAMES, *numbers, "<i>age", choice.rule, fit.mode_note, "survey's weights"):
        assert expected in page.text


def test_a_loaded_three_way_fit_reports_as_before(tmp_path):
    data = bo.simulate.three_way_mixture(200, 2, 2, 4, 2, 1, 1, random_seed=0).data
    fit = bo.ThreeWayGMM(data, 2, item_rank=1, correlations="zero").fit(draws=25, **QUICK)
    fit.save(tmp_path / "fit.nc")
    fit.report(tmp_path / "before.html")
    bo.load(tmp_path / "fit.nc").report(tmp_path / "after.html")
    assert (tmp_path / "before.html").read_bytes() == (tmp_path / "after.html").read_bytes()
    assert "Reduced space" in Page(tmp_path / "after.html").text


def test_an_untrusted_fit_says_so_first(tmp_path):
    data = bo.simulate.three_way_mixture(200, 2, 2, 4, 2, 1, 1, random_seed=0).data
    fit = copy.copy(bo.ThreeWayGMM(data, 1).fit(draws=25, **QUICK))
    fit.diagnostics, fit.converged = replace(fit.diagnostics, problems=["3 draws diverged"]), False
    fit.report(tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert text.index("Do not trust this fit: 3 draws diverged") < text.index("200 persons")


def test_a_failed_report_leaves_the_earlier_one(choice, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("earlier")
    strangers = bo.EMBaseline(choice.best.data.take(slice(100)), 1).fit(progressbar=False)
    for options, message in (({"baseline": strangers}, "different"), ({"selection": strangers}, "select")):
        with pytest.raises(bo.InputError, match=message):
            choice.best.report(path, **options)
    assert [own.read_text() for own in tmp_path.iterdir()] == ["earlier"]


def test_long_tables_are_cut_and_keep_their_length():
    table = blocks.table("Long", pd.DataFrame({"x": np.arange(5000) / 3}))
    assert (len(table.rows), table.n_rows, table.rows[1]) == (blocks.MOST_ROWS, 5000, ["1", "0.33"])
