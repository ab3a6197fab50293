"""No figure mixes settings: not after a change of f, nor of a default, nor after Stop."""

import pytest

from booktools.notebooks import all_notebooks, chapters, read
from booktools.rerun.names import cells_of
from booktools.rerun.prompts import prompts_of
from booktools.rerun.settings import (
    frozen_defaults,
    retyped_nonlinearities,
    stale_results,
    steps_of,
    unchanged_nonlinearities,
)

from .other_f import OTHER_F
from .test_rerun import cells

RULES = [frozen_defaults, retyped_nonlinearities, stale_results]
RUN = "errors = [al.simulate(size) for size in sizes]"
DRAW = "plt.plot(sizes, errors)\nplt.show()"


@pytest.mark.parametrize("path", all_notebooks(), ids=lambda path: path.stem)
def test_a_notebook_keeps_its_settings_together(path):
    steps = steps_of(cells_of(read(path)))
    assert [fault for rule in RULES for fault in rule(steps)] == []


@pytest.mark.parametrize("path", chapters(), ids=lambda path: path.stem)
def test_the_readers_checks_change_every_f(path):
    notebook = read(path)
    changed = set(OTHER_F.get(path.stem, {})).union(*(one.changes for one in prompts_of(notebook)))
    assert list(unchanged_nonlinearities(steps_of(cells_of(notebook)), changed)) == []


@pytest.mark.parametrize(
    "source", ["f = 'tanh'", "f, n = np.sign, 4", "f = [np.cos]", "f = al.Attention('relu')"]
)
def test_a_choice_of_f_is_found_however_it_is_written(source):
    steps = steps_of(cells(source))
    assert len(list(unchanged_nonlinearities(steps, {"n"}))) == 1
    assert list(unchanged_nonlinearities(steps, {"f"})) == []


@pytest.mark.parametrize(
    ("fault", "faulty", "mended"),
    [
        (
            "freezes `ridge`",
            ["ridge = 1", "def fit(gamma=ridge):\n  return gamma"],
            ["ridge = 1", "def fit():\n  return ridge"],
        ),
        (
            "tanh is typed",
            ["line = al.hermite('tanh')", "def K(t):\n  return np.tanh(t)", "print(line, K(1))"],
            ["f = np.tanh\nline = al.hermite(f)", "def K(t):\n  return f(t)", "print(line, K(1))"],
        ),
        (
            "old `errors`",
            [f"sizes = [1]\n{RUN}", DRAW],
            [f"errors = None\nsizes = [1]\n{RUN}", DRAW],
        ),
        (
            "old `errors`",
            ["sizes = [1]", RUN, DRAW],
            ["sizes = [1]", f"{RUN}\ndone = sizes, errors", "plt.plot(*done)\nplt.show()"],
        ),
    ],
)
def test_the_rules_find_a_planted_fault_and_accept_its_cure(fault, faulty, mended):
    def faults(sources):
        return [found for rule in RULES for found in rule(steps_of(cells(*sources)))]

    (found,) = faults(faulty)
    assert fault in found and faults(mended) == []
