"""The package as a whole: its layering, its manners and its README."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import attnlib as al

ROOT = Path(__file__).parent.parent


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("layer", "forbidden"),
    [("_theory", "_simulation"), ("_simulation", "_theory"), ("_model", "_theory|_simulation")],
)
def test_imports_run_one_way(layer, forbidden):
    for path in (ROOT / "attnlib" / layer).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.search(forbidden, ast.unparse(node)), path


def test_import_is_light_and_nothing_changes_global_state():
    run_python("""
import pickle, sys, warnings
import numpy as np
before = pickle.dumps((np.random.get_state(), np.geterr(), np.get_printoptions()))
import attnlib as al
assert not {"sympy", "matplotlib", "huggingface_hub", "safetensors"} & set(sys.modules)

import matplotlib
from threadpoolctl import threadpool_info, threadpool_limits
threadpool_limits(2)  # make test starts with one thread, which would hide a limit left behind
settings, threads = matplotlib.rcParams.copy(), threadpool_info()
import attnlib.plotting
problem = al.Attention("tanh"), al.Tokens(100, np.ones(50)), 1
al.simulate(*problem), al.predict(*problem)
assert pickle.dumps((np.random.get_state(), np.geterr(), np.get_printoptions())) == before
assert threadpool_info() == threads
assert all(matplotlib.rcParams[key] == settings[key] for key in settings if key != "backend")
""")


@pytest.mark.parametrize(("module", "package"), [("plotting", "matplotlib"), ("symbolic", "sympy")])
def test_a_missing_extra_says_how_to_install_it(module, package):
    assert "pip install" in run_python(f"""
import sys
sys.modules[{package!r}] = None
try:
    import attnlib.{module}
except ImportError as error:
    print(error)
""")


def test_the_readme_example_prints_what_it_says():
    from booktools.install_check import readme_example

    code, expected = readme_example()
    assert run_python(code) == expected


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "book/reference/api.md").read_text()
    assert [name for name in al.__all__ if f":: {name}\n" not in page] == []
    assert [name for name in al.NONLINEARITIES if f'"{name}"' not in page] == []
