"""A pretrained model's tokens: their embeddings and their spellings."""

from .._checks import Array
from .checkpoint import Checkpoint, Source
from .families import family_of


def load_embeddings(name_or_path: Source, *, revision: str | None = None) -> Array:
    """Load a model's token embeddings. Needs the ``pretrained`` extra.

    Parameters
    ----------
    name_or_path, revision
        As for `load_head`.

    Returns
    -------
    ndarray, shape (vocabulary size, p)
        A token a row, without positions or layer normalisation.

    Examples
    --------
    >>> al.load_embeddings("openai-community/gpt2").shape
    (50257, 768)
    """
    checkpoint = Checkpoint(name_or_path, revision)
    return checkpoint.tensor(family_of(checkpoint)[0].embeddings)


def load_vocabulary(name_or_path: Source, *, revision: str | None = None) -> list[str]:
    """Load the spelling of each row of `load_embeddings`. Needs the ``pretrained`` extra.

    Parameters
    ----------
    name_or_path, revision
        As for `load_head`.

    Returns
    -------
    list of str
        In the tokeniser's own alphabet: GPT-2 writes a leading space as ``Ġ``.

    Examples
    --------
    >>> al.load_vocabulary("openai-community/gpt2")[262]
    'Ġthe'
    """
    checkpoint = Checkpoint(name_or_path, revision)
    if (indices := checkpoint.json("vocab.json")) is not None:
        return sorted(indices, key=indices.__getitem__)
    if (path := checkpoint.find("vocab.txt")) is not None:
        # Not splitlines: some tokens are characters that it takes for line breaks.
        return path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    raise FileNotFoundError(
        f"{checkpoint.name!r} has neither vocab.json nor vocab.txt; put one beside its weights."
    )
