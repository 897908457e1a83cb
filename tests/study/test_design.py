import pytest

from bayes_ordmix import InputError
from bayes_ordmix.study import Design

EM = '[estimators]\nEEE = { model = "em" }\n'


def test_the_paper_preset_has_the_papers_cells():
    design = Design.read("paper")
    assert (len(design.cells), design.repetitions) == (3 * 9 * 3 * 3 * 12, 100)


def test_named_mixtures_describe_themselves():
    cells = Design.read("appendix_c").cells
    assert [(c.n_items, c.n_components, c.kl) for c in cells] == [(2, 2, 4)] * 2 + [(10, 2, 4)] * 2


def test_a_cell_is_the_same_however_it_is_written():
    estimators = {"EEE": {"model": "em"}}
    joined = Design([{"kl": [2, 5], "weights": [2, 1, 1]}, {"weights": [[2.0, 1, 1]], "kl": 2.0}], estimators)
    alone = Design({"kl": 2.0, "n_items": 10, "weights": [2.0, 1.0, 1.0]}, estimators)
    assert len(joined.cells) == 2
    assert joined.cells[0].key == alone.cells[0].key


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid\n", "Cannot read the design"),
        (EM, "grid is empty"),
        ("[grid]\nkl = 2\n", "names no estimator"),
        ("reps = 3\n[grid]\n" + EM, "unknown key 'reps'"),
        ("repetitions = 0\n[grid]\n" + EM, "repetitions=0"),
        ("[grid]\nitems = 3\n" + EM, "unknown key 'items'.*n_items"),
        ("[grid]\nn_items = []\n" + EM, "n_items is empty"),
        ("[grid]\nn_items = [[2, 3]]\n" + EM, "n_items holds"),
        ('[grid]\nn_categories = "ct"\n' + EM, "n_categories='ct'"),
        ("[grid]\nn_items = [2, 9]\nn_components = 5\n" + EM, "n_components=5"),
        ("[grid]\nweights = [1, 2]\n" + EM, "Give 3 positive numbers"),
        ('[grid]\nrandom_classes = "no"\n' + EM, "true or false"),
        ('[grid]\nmixture = "mine"\n' + EM, "no mixture 'mine'"),
        ('[grid]\nmixture = "means"\nkl = 2\n' + EM, "fixes kl"),
        ("[grid]\n[mixtures.mine]\nweights = [1]\n" + EM, "mixtures.mine"),
        ('[grid]\n[estimators]\nx = { model = "kmeans" }', "'kmeans'.*'em', 'latent'"),
        ('[grid]\n[estimators]\nx = { model = "em", likelihood = "full" }', "unknown key 'likelihood'"),
        ('[grid]\n[estimators]\nx = { model = "latent", correlations = ["free"] }', "'free'"),
        (f"[grid]\nkl = {list(range(1, 400))}\nn_persons = {list(range(9, 400))}\n" + EM, "the limit is"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named_before_anything_runs(tmp_path, text, message):
    (tmp_path / "design.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Design.read(tmp_path / "design.toml")
