"""Watch a notebook from inside its kernel, so that one run serves nbval and the reader's checks."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from ..notebooks import read
from .names import Cell, cells_of, names_in
from .prompts import Prompt, prompts_of
from .reader import Reader, colour_only


class Watcher:
    """Notes what each cell that the IPython `shell` runs from now on changes and draws."""

    def __init__(self, shell: Any) -> None:
        self.reader = Reader(shell.user_ns)
        self.faults: list[str] = []
        self._show, plt.show = plt.show, lambda *_, **__: self._keep_and_show()
        self._changes: Callable[[], list[str]] = list
        shell.events.register("pre_run_cell", self._before)
        shell.events.register("post_run_cell", lambda _: self.faults.extend(self._changes()))

    def check_run_all(self) -> None:
        """Fail if a cell changed another's value, or only colour tells two lines apart."""
        for figure in self.reader.figures:
            self.faults += [f"Only colour tells apart {pair}." for pair in colour_only(figure)]
        assert not self.faults, "\n".join(self.faults)

    def follow_prompts(self, path: str, other_f: dict[str, str]) -> None:
        """After Run All, make the changes that the notebook proposes, and then `other_f`."""
        notebook = read(Path(path))
        cells, prompts = cells_of(notebook), prompts_of(notebook)
        with warnings.catch_warnings():  # no committed output would give a warning away
            warnings.simplefilter("error", RuntimeWarning)
            warnings.simplefilter("error", UserWarning)
            checks = [self.reader.try_it(cells, prompt) for prompt in prompts]
            if other_f:
                self.reader.try_it(cells, Prompt(other_f, breaks=False))
        assert not prompts or any(checks), "No prompt reaches a check of theory against simulation."

    def _before(self, info: Any) -> None:
        self._changes = self.reader.watch(
            Cell(info.raw_cell, frozenset(), *names_in(info.raw_cell))
        )

    def _keep_and_show(self) -> None:
        self.reader.figures.append(plt.gcf())
        self._show()
