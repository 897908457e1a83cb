"""The cache of compiled kernels, on a copy of its code beside one tiny kernel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bayes_ordmix import kernels

KERNEL = "from .jit import kernel\nfrom .constant import value\n@kernel\ndef answer():\n    return value()\n"
HELPER = "from .jit import helper\n@helper\ndef value():\n    return {}\n"
CALL = "from tiny.top import answer; print(answer(), len(answer.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "tiny"
    folder.mkdir()
    for name in ("jit.py", "disk_cache.py"):
        shutil.copy(Path(kernels.__file__).with_name(name), folder)
    (folder / "top.py").write_text(KERNEL)
    (folder / "constant.py").write_text(HELPER.format(1))
    return folder


def call(package, before="", **variables):
    """Return the kernel's result in a new process, and whether it came from the cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", before + CALL]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result, hits = map(int, done.stdout.split())
    return result, bool(hits)


def test_an_edit_to_a_helper_compiles_anew_and_clears_the_old_files(package):
    assert [call(package), call(package)] == [(1, False), (1, True)]
    old = set(package.rglob("*.nb[ic]"))
    (package / "constant.py").write_text(HELPER.format(2))
    assert call(package) == (2, False)
    new = set(package.rglob("*.nb[ic]"))
    assert len(new) == len(old) == 2 and not new & old


def test_a_kernel_runs_where_no_cache_folder_can_be_made(package):
    blocked = package / "__pycache__"
    blocked.touch()  # a file, which stops root too
    assert call(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (1, False)
    assert not list(package.parent.rglob("*.nb[ic]"))


def test_a_kernel_runs_when_its_cache_file_cannot_be_written(package):
    pytest.importorskip("resource")
    assert call(package, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (2000, 2000)); ") == (1, False)
    assert not list(package.rglob("*.nbc*"))
