"""What each label and citation is called in the book, for editions that Sphinx does not build."""

import re
from collections import Counter
from functools import cache
from typing import Any

from pybtex.database import parse_file
from pybtex.richtext import Text

from .notebooks import BOOK, chapters, read

EQUATION = re.compile(r"\$\$((?:(?!\$\$).)*?)\s*\$\$(?: *\(([\w:-]+)\))?", re.DOTALL)
_NUMBERED = re.compile(
    r"^ *[`:]{3,}\{(?:prf:)?(\w+)\}.*\n(?: *:(?!label:).*\n)*(?: *:label: *(\S+))?", re.M
)
_KINDS = {
    "exercise",
    "theorem",
    "lemma",
    "proposition",
    "corollary",
    "definition",
    "remark",
    "example",
}


@cache
def label_names() -> dict[str, str]:
    """Map labels to names such as "Theorem 2.1", "Fig. 2.3" and "(2.4)"."""
    names = {}
    for chapter, path in enumerate(chapters(), start=1):
        counts: Counter[str] = Counter()
        for cell in read(path).cells:
            found = []
            if cell.cell_type == "markdown":
                found += [
                    ("equation", label) for _, label in EQUATION.findall(cell.source) if label
                ]
                found += [item for item in _NUMBERED.findall(cell.source) if item[0] in _KINDS]
            elif figure := cell.metadata.get("mystnb", {}).get("figure"):
                found.append(("fig.", figure["name"]))
            for kind, label in found:
                counts[kind] += 1
                number = f"{chapter}.{counts[kind]}"
                names[label] = f"({number})" if kind == "equation" else f"{kind.title()} {number}"
    names.pop("", None)
    return names


@cache
def _bibliography() -> Any:
    return parse_file(BOOK / "reference/references.bib").entries


def authors_and_year(key: str) -> tuple[str, str]:
    entry = _bibliography()[key]
    names = [" ".join(person.last_names) for person in entry.persons["author"]]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names), entry.fields["year"]


def full_reference(key: str) -> str:
    fields = _bibliography()[key].fields
    title = Text.from_latex(fields["title"]).render_as("text")
    venues = [
        fields[name] for name in ("journal", "booktitle", "publisher", "note") if name in fields
    ]
    return ". ".join(["{} ({})".format(*authors_and_year(key)), f"*{title}*", *venues]) + "."
