import subprocess
import sys


def test_the_data_module_is_reachable_after_a_bare_import():
    code = "import bayes_ordmix as bo; print(bo.data.read_table.__name__)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "read_table", done.stderr
