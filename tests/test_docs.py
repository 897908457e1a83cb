"""The code in the README, the docs and the examples runs, and the API reference is complete."""

import re
import runpy
from importlib import import_module
from pathlib import Path

import matplotlib
import pytest

import bayes_ordmix as bo
from bayes_ordmix.api.fit import BayesianFit
from bayes_ordmix.api.selecting import Selection
from bayes_ordmix.baseline import BaselineFit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "models/transition_gmm.md"]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
API_NAMES = set(
    re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", (ROOT / "docs/api.md").read_text("utf-8"))))
)
INTERNAL = {  # between data, models, inference and tables
    *("for_persons", "parameterization", "patterns", "three_way", "structure", "contest", "prepared"),
    *("item_names", "factor_names", "spans", "stacked", "sharpened"),
    *("doubt", "geometry", "labels", "moments", "moving", "observations", "shares_on", "unit"),
}

# No page may teach with a fit that should not be trusted.
pytestmark = pytest.mark.filterwarnings("error::bayes_ordmix.errors.ConvergenceWarning")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    import_module("matplotlib.pyplot").close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if PYTHON_BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
@pytest.mark.end_to_end
def test_the_python_blocks_of_a_page_run_in_order(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in PYTHON_BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback gives the page's line
        exec(compile(padding + block[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
@pytest.mark.end_to_end
def test_an_example_runs_and_ranks_the_baseline_last(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1].startswith("EM + BIC")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([\w./-]+)[^)]*\)", PYTHON_BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", ["", *(f".{name}" for name in dir(bo) if name not in bo.__all__)])
def test_the_reference_names_all_that_a_module_exports(module):
    assert set(import_module(f"bayes_ordmix{module}").__all__) - API_NAMES == set()


@pytest.mark.parametrize(
    "kind",
    [
        bo.OrdinalData,
        bo.LatentGMM,
        bo.ThreeWayGMM,
        bo.TransitionGMM,
        bo.EMBaseline,
        BayesianFit,
        BaselineFit,
        Selection,
    ],
)
def test_the_reference_names_every_public_member(kind):
    assert {name for name in dir(kind) if not name.startswith("_")} - API_NAMES <= INTERNAL
