"""Read a chapter's "Try it" prompts, so that a test can make the changes that they ask for."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..notebooks import prose

if TYPE_CHECKING:
    from nbformat import NotebookNode

_PROMPT = re.compile(
    r"^(?P<fence>`{3,})\{admonition\} Try it.*\n:class: (?P<classes>.*)\n"
    r"(?P<text>(?s:.*?))^(?P=fence)$",
    re.MULTILINE,
)
_CHANGE = re.compile(r"`(\w+) = ([^`]+)`")


@dataclass(frozen=True)
class Prompt:
    changes: dict[str, str]  # a parameter's name, and its new value as code
    breaks: bool  # whether the point is to see theory and simulation part

    def __str__(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.changes.items())


def prompts_of(notebook: "NotebookNode") -> list[Prompt]:
    return [
        Prompt(dict(_CHANGE.findall(found["text"])), "breaks" in found["classes"].split())
        for found in _PROMPT.finditer(prose(notebook))
    ]
