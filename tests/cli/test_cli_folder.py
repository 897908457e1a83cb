import os
import signal
from pathlib import Path

import pytest

from bayes_ordmix import InputError
from bayes_ordmix.cli.folder import ResultFolder


def publish(path, **files):
    with ResultFolder(path).replacing() as draft:
        for name, text in files.items():
            (draft / f"{name}.csv").write_text(text)


def contents(path):
    assert not list(path.parent.rglob(".writing-*"))
    return {file.stem: file.read_text() for file in path.glob("*.csv")}


def test_a_run_replaces_the_last_and_nothing_else(tmp_path):
    out = tmp_path / "deep" / "out"
    publish(out, sizes="old", loadings="old")
    (out / "notes.csv").write_text("mine")
    publish(out, sizes="new")
    assert contents(out) == {"sizes": "new", "notes": "mine"}


def test_the_users_file_under_a_results_name_is_kept(tmp_path):
    out = tmp_path / "out"
    publish(out, sizes="old", loadings="old")
    for name in ("sizes", "loadings"):
        (out / f"{name}.csv").write_text("edited")
    with pytest.warns(UserWarning, match="sizes.kept-1.csv"):
        publish(out, sizes="new")
    assert contents(out) == {"sizes": "new", "sizes.kept-1": "edited", "loadings": "edited"}


def test_an_interruption_while_writing_changes_nothing(tmp_path):
    out = tmp_path / "out"
    publish(out, sizes="old")
    for path in (out, tmp_path / "fresh"):
        with pytest.raises(KeyboardInterrupt), ResultFolder(path).replacing() as draft:
            (draft / "sizes.csv").write_text("half")
            raise KeyboardInterrupt
    assert contents(out) == {"sizes": "old"}
    assert list(tmp_path.iterdir()) == [out]


def test_an_interruption_while_moving_leaves_no_mix(tmp_path, monkeypatch):
    out, replace = tmp_path / "out", Path.replace
    publish(out, a="old", b="old", c="old")
    monkeypatch.setattr(Path, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGINT)))
    publish(out, a="new", b="new")
    assert contents(out) == {"a": "new", "b": "new"}


def test_the_input_is_neither_replaced_nor_cleared_away(tmp_path):
    publish(tmp_path, sizes="old")
    (tmp_path / "classes.csv").write_text("answers")
    for name in ("classes.csv", "sizes.csv"):
        with pytest.raises(InputError, match="replace the input"):
            ResultFolder(tmp_path).check(tmp_path / name, ["classes.csv"])


def save_early(path, text):
    return ResultFolder(path).save_early("fit.csv", lambda file: file.write_text(text))


def test_an_early_file_never_passes_for_part_of_the_earlier_run(tmp_path):
    out = tmp_path / "out"
    assert save_early(out, "first") == out / "fit.csv"
    publish(out, fit="first", sizes="first")
    for text in ("second", "third"):
        assert save_early(out, text) == out / "fit.unfinished.csv"
        assert contents(out) == {"fit": "first", "sizes": "first", "fit.unfinished": text}
    publish(out, fit="third")
    assert contents(out) == {"fit": "third"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_private_results_stay_private(tmp_path):
    publish(tmp_path, fit="old", sizes="old")
    for file in tmp_path.iterdir():
        file.chmod(0o600)
    assert save_early(tmp_path, "new").stat().st_mode & 0o777 == 0o600
    publish(tmp_path, fit="new", sizes="new")
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}
