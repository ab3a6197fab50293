"""Executing each notebook once, and building the edition once, lets no fault through."""

import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from booktools.cache import copy_of_build
from booktools.notebooks import ROOT
from booktools.rerun.differences import differences

PROMPT = "```{admonition} Try it\n:class: try-it\nSet `n = 6`.\n```"
# A book of one notebook, whose edition lacks the claims cell and rewrites the cell after it.
CONFTEST = """
from pathlib import Path
from tests import notebook_plugin

pytest_plugins = ["tests.notebook_plugin"]
notebook_plugin.BOOK = Path(__file__).parent
edition = notebook_plugin.read(notebook_plugin.BOOK / "planted.ipynb")
edition.cells[-2:] = [notebook_plugin.new_code_cell("double = 2 * checked")]
notebook_plugin.edition = lambda: {Path("planted.ipynb"): edition}
"""


@pytest.mark.slow
def test_one_run_finds_a_planted_fault_of_each_kind(tmp_path):
    stale = [new_output("stream", text="3\n")]
    cells = [
        new_code_cell("import matplotlib.pyplot as plt\nn, kept = 4, []"),
        new_code_cell("print(n)", outputs=stale, execution_count=1),
        new_code_cell("kept.append(1)"),
        new_code_cell("with open('runs', 'a') as file:\n  file.write('once')"),
        new_code_cell("plt.plot([1], label='a')\nplt.plot([2], label='b')\nplt.show()"),
        new_markdown_cell(PROMPT),
        new_code_cell("checked = 4\nassert n == 4, 'typed twice'", metadata={"tags": ["claims"]}),
        new_code_cell("double = 8"),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "planted.ipynb")
    (tmp_path / "conftest.py").write_text(CONFTEST, encoding="utf-8")
    options = ["--nbval", "--nbval-current-env", "--thorough", tmp_path]
    command = [sys.executable, "-m", "pytest", *options]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8").stdout
    assert "4 failed, 7 passed" in report, report
    for fault in (
        "Cell outputs differ",
        "changes `kept`",
        "Only colour tells apart 'a' and 'b'",
        ": typed twice",
        "name 'checked' is not defined",
    ):
        assert fault in report
    assert (tmp_path / "runs").read_text(encoding="utf-8") == "once"


def test_only_what_the_edition_changes_runs_again():
    def notebook(*sources):
        return new_notebook(cells=[new_code_cell(source) for source in sources])

    source = notebook("n = 1", "dropped = n", "f = abs", "y = f(n)", "print(y)", "print(n)")
    edition = notebook("# title\nn = 1", "f = str", "y = f(n)", "print(y)", "print(n)")
    lost, cells = differences(source, edition)
    assert lost == {"dropped", "f"}
    assert [cell.source for cell in cells] == ["f = str", "y = f(n)", "print(y)"]


def test_a_build_is_kept_until_a_source_or_the_address_changes(tmp_path, monkeypatch):
    page, builds = tmp_path / "book/page.md", []
    (page.parent / "__pycache__").mkdir(parents=True)

    def build(folder):
        builds.append(folder)
        (folder / "page").write_bytes(page.read_bytes())
        if page.read_bytes() == b"broken":
            raise RuntimeError

    def built(text, address=""):
        monkeypatch.setenv("BOOK_REPOSITORY", address)
        page.write_bytes(text)
        copy_of_build(build, tmp_path / "copy", tmp_path)
        assert (tmp_path / "copy/page").read_bytes() == text
        return len(builds)

    assert built(b"old") == 1
    (page.parent / "__pycache__/noise.pyc").touch()
    assert built(b"old") == 1
    assert built(b"new") == 2
    assert built(b"new", "https://github.com/owner/book") == 3
    assert built(b"new", "https://github.com/owner/fork") == 4
    assert built(b"new") == 4
    with pytest.raises(RuntimeError):
        built(b"broken")
    assert built(b"new") == 6  # half a build is not kept
