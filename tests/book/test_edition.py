"""The reader's edition of the real book: complete, plain, linked and folded."""

import re
import subprocess
import sys

import nbformat
import pytest

from booktools.colab import for_colab
from booktools.notebooks import BOOK, all_notebooks, code_cells, read, tagged, tags, without_markers
from booktools.rerun.names import names_in

from .derived import run_cells

pytestmark = pytest.mark.slow
every_notebook = pytest.mark.parametrize("path", all_notebooks(), ids=lambda path: path.stem)
LINK = re.compile(r"\[([^\[\]]*)\]\((?!https?:)([^()\s]+)\)")


def prose(path):
    return "\n\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")


@pytest.fixture
def written(reader_edition, path):
    return reader_edition.linked / path.relative_to(BOOK)


@every_notebook
def test_no_myst_and_no_placeholder_is_left(written):
    nbformat.validate(read(written))
    myst = r"[`:]{3}\{|\{[\w:]+\}`|^:\w+:|^\([\w-]+\)=|\$\$ *\("
    assert not re.findall(myst, prose(written), re.MULTILINE)
    sources = "\n".join(cell.source for cell in read(written).cells)  # an image may spell anything
    assert not re.findall(r"git\+|(?:BEGIN|END) SOLUTION", sources)


@every_notebook
def test_no_formula_is_lost(path, written):
    def squeezed(text):
        return re.sub(r"\s|\\?\||\\[Vv]ert\{\}", "", text)

    text = squeezed(prose(written))
    for formula in re.findall(r"\$+([^$]+)\$+", prose(path)):
        assert squeezed(formula) in text
    labelled = re.findall(r"\$\$ *\([\w:-]+\)", prose(path))
    numbers = re.findall(r"\\tag\{(.*?)\}", prose(written))
    assert len(numbers) == len(set(numbers)) == len(labelled)


@every_notebook
def test_code_and_outputs_are_the_source_s_without_the_claims(path, written):
    def shown(cell):
        return [output.get("data") or output.text for output in cell.outputs]

    source = [c for c in code_cells(read(path)) if not {"claims", "answer", "check"} & {*tags(c)}]
    cells = [c for c in read(written).cells if c.cell_type == "code" and c.execution_count]
    assert [cell.id for cell in cells] == [cell.id for cell in source]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell, original in zip(cells, source, strict=True):
        assert shown(cell) == shown(original)
        folded = any(tag.startswith(("hide-", "remove-")) for tag in tags(original))
        assert cell.metadata.get("jupyter", {}).get("source_hidden", False) == folded
        assert folded or cell.source == original.source


@every_notebook
def test_figures_have_captions_and_solutions_are_folded(path, written):
    cells = read(written).cells
    for caption, cell in zip(cells, cells[1:], strict=False):
        if any("image/png" in output.get("data", {}) for output in cell.get("outputs", [])):
            assert re.search(r'<a id="fig-.*\*\*Fig\. [\w.]+\*\* \S', caption.source)
    folds = re.findall(r"<details>\n<summary><b>Solution to Exercise \w+\.\d", prose(written))
    assert len(folds) == prose(path).count("{solution}")


@every_notebook
def test_an_exercise_comes_unanswered_and_its_solution_cannot_run(path, written):
    cells, setup = read(written).cells, tagged(read(written), "setup")
    for original in tagged(read(path), "answer"):
        at = [cell.id for cell in cells].index(original.id)
        stub, check, solution = cells[at : at + 3]
        assert "jupyter" not in stub.metadata and not stub.outputs and not check.outputs
        assert "raises-exception" in tags(check)
        code = without_markers(original.source)
        assert f"</summary>\n\n```python\n{code}\n```" in solution.source
        name = re.match(r"def (\w+)", stub.source)[1]
        assert [c for c in code_cells(read(written)) if name in names_in(c.source)[0]] == [stub]
        with pytest.raises(AssertionError, match=f"`{name}` is unanswered"):
            run_cells([*setup, stub, check])


def test_no_work_is_listed_twice(reader_edition):
    lists = [prose(reader_edition.linked / "reference/bibliography.ipynb")]
    for path in reader_edition.linked.rglob("*.ipynb"):
        lists += [cell.source for cell in read(path).cells if cell.id == "references"]
    assert len(lists) > 10
    for text in lists:
        works = re.sub("<a .*?</a>", "", text).split("\n\n")
        assert len(works) == len(set(works))


@every_notebook
def test_nothing_is_meant_for_colab_or_the_site(written):
    assert "@title" not in written.read_text(encoding="utf-8")
    assert not re.findall(r"button at the top|folded (?:cell|under)", prose(written))


def test_colab_s_copy_has_its_own_folds_and_anchors(reader_edition):
    path = reader_edition.linked / "2-attention/07-error.ipynb"
    text = for_colab(path.read_text(encoding="utf-8"))
    assert "cell-id=" not in text and text.count("#scrollTo=") == prose(path).count("#cell-id=") > 0
    for cell, plain in zip(nbformat.reads(text, 4).cells, read(path).cells, strict=True):
        assert cell.metadata.id == plain.id
        is_form = cell.metadata.get("cellView") == "form"
        assert cell.source.startswith("# @title ") == is_form == ("jupyter" in plain.metadata)


@pytest.mark.parametrize("variant", ["linked", "standalone"])
def test_every_link_leads_somewhere(reader_edition, variant):
    folder = getattr(reader_edition, variant)
    texts = {path.resolve(): prose(path) for path in folder.rglob("*.ipynb")}
    places = {
        path: {
            "",
            *re.findall('<a id="(.*?)"', text),
            *(f"cell-id={c.id}" for c in read(path).cells),
        }
        for path, text in texts.items()
    }
    links = [(path, link) for path, text in texts.items() for _, link in LINK.findall(text)]
    assert len(links) > 200
    for path, link in links:
        name, _, anchor = link.partition("#")
        assert variant == "linked" or not name, (path, link)
        assert anchor in places[(path.parent / name).resolve() if name else path], (path, link)


@every_notebook
def test_a_standalone_notebook_differs_only_in_its_links(reader_edition, path, written):
    alone = reader_edition.standalone / path.relative_to(BOOK)
    assert LINK.sub(r"\1", prose(alone)) == LINK.sub(r"\1", prose(written))


def test_no_cell_needs_a_name_from_a_dropped_one(reader_edition):
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F821"]
    notebooks = list(reader_edition.linked.rglob("*.ipynb"))
    done = subprocess.run([*ruff, *notebooks], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout
