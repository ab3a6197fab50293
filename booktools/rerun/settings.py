"""Find where a figure could show results, labels and theory that come from different settings."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from attnlib import NONLINEARITIES

from .names import Cell, names_in

_NOT_AN_EXPERIMENT = {"setup", "claims", "derivation", "answer", "check"}
_SIMULATING = {"simulate", "measure", "features", "sample", "default_rng"}
_TYPED = set(NONLINEARITIES) - {"identity", "softmax"}
_NAMES = "|".join(_TYPED)
_CHOICE = re.compile(rf"'({_NAMES})'|np\.(tanh|sign|cos|sin)\b(?!\()")


@dataclass(frozen=True, eq=False)
class Step:
    """A statement at the top level of a cell."""

    cell: Cell
    node: ast.stmt
    binds: frozenset[str]
    reads: frozenset[str]

    @property
    def defines(self) -> bool:
        return isinstance(self.node, ast.FunctionDef)


def steps_of(cells: list[Cell]) -> list[Step]:
    return [
        Step(cell, node, *names_in(ast.unparse(node)))
        for cell in cells
        if not cell.tags & _NOT_AN_EXPERIMENT
        for node in ast.parse(cell.source).body
        if not _clears(node)
    ]


def frozen_defaults(steps: list[Step]) -> Iterator[str]:
    """A default is evaluated once, so it misses a later change to another cell."""
    for step in steps:
        if isinstance(step.node, ast.FunctionDef):
            defaults = filter(None, [*step.node.args.defaults, *step.node.args.kw_defaults])
            for name in sorted({n for value in defaults for n in names_in(ast.unparse(value))[1]}):
                if (owner := _owner(steps, step, name)) and owner.cell is not step.cell:
                    yield f"A default of `{step.node.name}` freezes `{name}`. Pass it in."


def retyped_nonlinearities(steps: list[Step]) -> Iterator[str]:
    """A reader who changes f in one place expects the theory and the simulation both to follow."""
    for cell in dict.fromkeys(step.cell for step in steps):
        behind = _behind(steps, [step for step in steps if step.cell is cell])
        for name in sorted(_TYPED):
            places = [step for step in behind if name in _nonlinearities(step.node)]
            if len(places) > 1:
                lines = "`, `".join(ast.unparse(step.node).split("\n")[0][:50] for step in places)
                yield f"For {cell}, {name} is typed in `{lines}`. Name it once."


def unchanged_nonlinearities(steps: list[Step], changed: set[str]) -> Iterator[str]:
    """Name each visible choice of f that is not among the names which a test has `changed`."""
    for step in steps:
        match step.node:
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
                pairs = zip(map(ast.unparse, names), values, strict=True)
            case ast.Assign(targets=[target], value=value):
                pairs = zip([ast.unparse(target)], [value], strict=True)
            case _:
                continue
        for name, value in pairs:
            fixed = step.cell.hidden or name in _TYPED  # as in tanh = al.hermite("tanh")
            if not (fixed or name in changed) and _CHOICE.search(ast.unparse(value)):
                yield f"No test changes `{name}`, which chooses an f."


def stale_results(steps: list[Step]) -> Iterator[str]:
    """A result is safe from Stop if it carries all that its figure needs, or is cleared first."""
    for cell, name in _exposed_results(steps):
        first = ast.parse(cell.source).body[0]
        if not (_clears(first) and name in names_in(ast.unparse(first))[0]):
            yield f"Stop can leave an old `{name}` for a figure. Set it to None first, in {cell}."


def _exposed_results(steps: list[Step]) -> Iterator[tuple[Cell, str]]:
    """Yield what a figure gets after a simulation, if it reads the settings by another way too."""
    slow = {s for s in steps if not s.defines and any(map(_simulates, _called(steps, s)))}
    for cell in dict.fromkeys(step.cell for step in steps if "plt.show()" in step.cell.source):
        used = _called(steps, *(step for step in steps if step.cell is cell))
        inputs = {
            (name, owner)
            for step in used
            for name in step.reads
            if (owner := _owner(steps, step, name)) and not owner.defines and owner.cell is not cell
        }
        for name, owner in sorted(inputs, key=lambda pair: pair[0]):
            before = [s for s in steps[: steps.index(owner) + 1] if s.cell is owner.cell]
            first = next(step for step in before if name in step.binds)
            waits = slow & set(before[: before.index(first) + 1])
            others = _behind(steps, [step for _, step in inputs if step is not owner])
            if waits and set(_behind(steps, [owner])) & set(others):
                yield owner.cell, name


def _clears(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and ast.unparse(node.value) == "None"


def _owner(steps: list[Step], reader: Step, name: str) -> Step | None:
    """Return the step whose `name` the `reader` sees."""
    at = steps.index(reader)
    later = steps[at + 1 :] if reader.defines else []
    return next((step for step in [*steps[:at][::-1], *later] if name in step.binds), None)


def _behind(steps: list[Step], start: list[Step], *, only_calls: bool = False) -> list[Step]:
    """Return `start`, and every step that it reads from, however indirectly."""
    found = list(dict.fromkeys(start))
    for step in found:  # it grows
        for name in sorted(step.reads):
            owner = _owner(steps, step, name)
            if owner and owner not in found and (owner.defines or not only_calls):
                found.append(owner)
        if not only_calls:  # a loop may fill what this step made
            after = [s for s in steps[steps.index(step) :] if s.cell is step.cell]
            found += [s for s in after if s not in found and step.binds & _filled(s.node)]
    return found


def _called(steps: list[Step], *start: Step) -> list[Step]:
    return _behind(steps, list(start), only_calls=True)


def _filled(node: ast.stmt) -> set[str]:
    return set(names_in(ast.unparse(node))[1]) if isinstance(node, ast.For) else set()


def _simulates(step: Step) -> bool:
    return any(getattr(node, "attr", None) in _SIMULATING for node in ast.walk(step.node))


def _nonlinearities(statement: ast.stmt) -> set[str]:
    typed: set[str] = set()
    if getattr(statement, "name", "") == "gelu":  # its tanh is no attention's f
        return typed
    nodes: list[ast.AST] = [statement]
    for node in nodes:  # it grows
        match node:
            case ast.Call(func=ast.Attribute(attr="score_statistics")):  # scores come before f
                continue
            case ast.Attribute(value=ast.Name(id="np"), attr="tanh"):  # np.exp has other uses
                typed.add("tanh")
            case ast.Call(func=ast.Attribute(), args=[ast.Constant(value=str(name)), *_]):
                typed.add(name)
            case ast.Assign(value=value):
                parts = getattr(value, "elts", [value])
                typed |= {str(part.value) for part in parts if isinstance(part, ast.Constant)}
        nodes += ast.iter_child_nodes(node)
    return typed
