"""Adds the reader's checks to nbval's run of a notebook, so that each is executed only once."""

import functools
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile, find_metadata_tags

from booktools.edition import build_edition
from booktools.notebooks import BOOK, ROOT, read
from booktools.rerun.differences import differences
from tests.book.other_f import OTHER_F

# It binds no other name, and leaves the path alone: a notebook must do its own importing.
WATCH = f"""def _watcher():
    import sys
    sys.path.append({str(ROOT)!r})
    from booktools.rerun.kernel import Watcher
    sys.path.pop()
    return Watcher(get_ipython())
_watcher = _watcher()"""


def pytest_addoption(parser):
    parser.addoption(
        "--thorough",
        action="store_true",
        help="run the slow tests too, and follow each notebook with its prompts and its edition",
    )


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("slow") and not config.option.thorough:
            item.add_marker(pytest.mark.skip(reason="slow: pass --thorough"))


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    return [
        Notebook.from_parent(parent, path=file_path) if isinstance(node, IPyNbFile) else node
        for node in (yield)
    ]


class Notebook(IPyNbFile):
    def collect(self):
        yield self.step("Start watching", WATCH)
        yield from super().collect()
        yield self.step("Cells and figures stand alone", "_watcher.check_run_all()")
        if self.config.option.thorough:
            arguments = str(self.path), OTHER_F.get(self.path.stem, {})
            yield self.step("Try it", f"_watcher.follow_prompts{arguments!r}")
            if self.path.is_relative_to(BOOK):
                yield self.step("Reader's edition", "", EditionStep)

    def step(self, name, code, kind=IPyNbCell):
        cell, options = new_code_cell(code), defaultdict(bool)
        return kind.from_parent(self, name=name, cell_num=0, cell=cell, options=options)


class EditionStep(IPyNbCell):
    """The edition must give its own outputs without the cells that it drops or rewrites."""

    def runtest(self):
        lost, cells = differences(self.parent.nb, edition()[self.path.relative_to(BOOK)])
        forget = new_code_cell("\n".join(f"globals().pop({name!r}, None);" for name in lost))
        for cell in [forget, *cells]:
            self.cell = cell
            self.options = defaultdict(bool, find_metadata_tags(cell.metadata), check=True)
            super().runtest()


@functools.cache
def edition():
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOK_REPOSITORY", "")  # the same build as the fixture `reader_edition`
        folder = build_edition(Path(scratch)).linked
        return {path.relative_to(folder): read(path) for path in folder.rglob("*.ipynb")}
