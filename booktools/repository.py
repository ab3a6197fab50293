"""The public address of the book's repository, if it has one."""

import os
import re
import subprocess

from .notebooks import ROOT

PLACEHOLDER = "REPOSITORY_URL"  # stands in the committed notebooks' install command
_GITHUB = re.compile(
    r"(?:https://(?:[^@/]+@)?|(?:ssh://)?git@)github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


def repository_url() -> str | None:
    """Return the GitHub address in BOOK_REPOSITORY, or else that of the remote `origin`.

    Only GitHub counts, because Colab opens notebooks from nowhere else. Credentials are dropped.
    """
    address = os.environ.get("BOOK_REPOSITORY")
    match = _GITHUB.fullmatch(_origin() if address is None else address)
    if address and not match:
        raise ValueError("BOOK_REPOSITORY must be the address of a GitHub repository, or empty.")
    return f"https://github.com/{match[1]}" if match else None


def with_address(text: str) -> str:
    return text.replace(f"git+{PLACEHOLDER}", f"git+{repository_url() or PLACEHOLDER}")


def _origin() -> str:
    try:
        command = ["git", "-C", str(ROOT), "remote", "get-url", "origin"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:  # no git
        return ""
