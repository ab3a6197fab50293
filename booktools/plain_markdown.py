"""Translate the book's MyST into the Markdown that plain Jupyter and Colab render."""

import re

from .numbering import EQUATION, authors_and_year, label_names

_DIRECTIVE = re.compile(
    r"^(?P<fence>[`:]{3,})\{(?P<name>[\w:-]+)\} *(?P<title>[^\n]*)\n"
    r"(?P<options>(?::[\w-]+:[^\n]*\n)*)(?P<body>.*?)^(?P=fence) *$",
    re.DOTALL | re.MULTILINE,
)
_ROLE = re.compile(r"\{([\w:]+)\}`([^`]+)`")
_TARGET = re.compile(r"^\([\w-]+\)=\n", re.MULTILINE)
_SIMPLE = {"admonition", "note", "warning", "exercise", "solution"}


def to_plain(text: str) -> str:
    text = _DIRECTIVE.sub(_directive, _TARGET.sub("", text))
    return _ROLE.sub(_role, EQUATION.sub(_equation, text)).strip()


def cited_keys(text: str) -> set[str]:
    cited = [keys for role, keys in _ROLE.findall(text) if role.startswith("cite")]
    return {key.strip() for keys in cited for key in keys.split(",")}


def _directive(match: re.Match[str]) -> str:
    name, title = match["name"], match["title"].strip()
    if name not in _SIMPLE and not name.startswith("prf:"):
        raise ValueError(f"The course edition cannot translate the directive {name!r}.")
    body = _DIRECTIVE.sub(_directive, match["body"].strip() + "\n").strip()
    if name == "solution":
        return f"**Solution.**\n\n{body}"
    label = re.search(r":label: *(\S+)", match["options"])
    heading = label_names().get(label[1] if label else "", name.removeprefix("prf:").title())
    heading = title if name == "admonition" else f"{heading} ({title})" if title else heading
    if name == "exercise":
        return f"### {heading}\n\n{body}"
    # Rules, not a block quote, which would put its ">" inside displayed equations.
    return f"***\n\n**{heading}**\n\n{body}\n\n***"


def _equation(match: re.Match[str]) -> str:
    if not match[2]:
        return match[0]
    return f"$${match[1]} \\tag{{{label_names()[match[2]].strip('()')}}}\n$$"


def _role(match: re.Match[str]) -> str:
    role, target = match[1], " ".join(match[2].split())
    if role in ("cite:p", "cite:t"):
        works = [authors_and_year(key.strip()) for key in target.split(",")]
        if role == "cite:t":
            return ", ".join(f"{authors} ({year})" for authors, year in works)
        return "(" + "; ".join(f"{authors}, {year}" for authors, year in works) + ")"
    if role in ("ref", "prf:ref") and target.endswith(">"):
        return target[: target.rindex("<")].strip()
    if role in ("eq", "numref", "prf:ref", "ref") and target in label_names():
        return label_names()[target]
    raise ValueError(f"The course edition cannot translate {match[0]}; see CONTRIBUTING.md.")
