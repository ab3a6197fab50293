"""A pretrained model's tokens: their embeddings, their spellings, and some text cut into them."""

from contextlib import suppress
from importlib.resources import files

from .._checks import Array, warn
from .checkpoint import Checkpoint, Source

_VOCABULARIES = ("tokenizer.json", "vocab.json", "vocab.txt")
_TABLES = (
    "shared.weight",  # T5, BART
    "wte.weight",  # GPT-2, GPT-J
    "word_embeddings.weight",  # BERT and its relatives, Falcon
    "embed_tokens.weight",  # Llama, Mistral, Qwen, Gemma, Phi
    "embed_in.weight",  # GPT-NeoX
    "tok_embeddings.weight",  # ModernBERT
)


def load_embeddings(name_or_path: Source, *, revision: str | None = None) -> Array:
    """Load a model's token embeddings. Needs the ``pretrained`` extra.

    It reads GPT-2, BERT, RoBERTa, XLM-RoBERTa and DistilBERT; the rotary models Llama, Mistral,
    Qwen, Gemma, Phi, Falcon, GPT-J, GPT-NeoX and ModernBERT; T5; and any other model that names
    its table of embeddings as one of these does. ViT has no such table.

    Parameters
    ----------
    name_or_path, revision
        As for `load_head`.

    Returns
    -------
    ndarray, shape (vocabulary size, p)
        A token a row, as stored: without positions, scaling or layer normalisation.

    Examples
    --------
    >>> al.load_embeddings("openai-community/gpt2").shape
    (50257, 768)
    """
    checkpoint = Checkpoint(name_or_path, revision)
    return checkpoint.tensor(_table(checkpoint))


def load_vocabulary(name_or_path: Source, *, revision: str | None = None) -> list[str]:
    """Load the spelling of each row of `load_embeddings`. Needs the ``pretrained`` extra.

    It reads any model that has a ``tokenizer.json``, a ``vocab.json`` or a ``vocab.txt``.

    Parameters
    ----------
    name_or_path, revision
        As for `load_head`.

    Returns
    -------
    list of str
        One spelling a row, added tokens included, in the tokeniser's own alphabet: GPT-2 writes
        a leading space as ``Ġ``. A row that no token uses, such as padding at the end of the
        table, is spelt ``""``. A token that has no row is left out.

    Examples
    --------
    >>> al.load_vocabulary("openai-community/gpt2")[262]
    'Ġthe'
    """
    checkpoint = Checkpoint(name_or_path, revision)
    spellings = _spellings(checkpoint)
    if not spellings:
        raise checkpoint.missing(
            "has no tokens in a tokenizer.json, vocab.json or vocab.txt; "
            "put one beside its weights."
        )
    rows = _rows(checkpoint) or max(spellings) + 1
    vocabulary = [spellings.get(row, "") for row in range(rows)]
    if "" in vocabulary and checkpoint.outage and not checkpoint.find("tokenizer.json"):
        warn(
            f"{vocabulary.count('')} rows of {checkpoint.name!r} have no spelling in the cached "
            "files. They may be added tokens; load the vocabulary with the hub in reach."
        )
    return vocabulary


def load_passages() -> tuple[list[str], list[list[int]]]:
    """Load sixteen short passages of English, and their GPT-2 tokens. Needs no download.

    A language model wrote them for this book. They are all invented, and each is of a different
    kind: a story, a recipe, a letter, a lease, a weather forecast and so on.

    Returns
    -------
    texts : list of str
        Each is one paragraph of about 250 words, in ASCII.
    ids : list of list of int
        For each text, its tokens as rows of GPT-2's `load_embeddings` and `load_vocabulary`.
        The lengths differ, and all exceed 256. No special token is added.

    Examples
    --------
    >>> texts, ids = al.load_passages()
    >>> len(texts), texts[0][:25], ids[0][:5]
    (16, 'The ferry left the island', [464, 26450, 1364, 262, 7022])
    """
    # Line k of passages.ids is what GPT-2's tokenizer.json makes of paragraph k of passages.txt.
    texts, ids = (
        (files(__package__) / name).read_text(encoding="ascii").strip()
        for name in ("passages.txt", "passages.ids")
    )
    return texts.split("\n\n"), [list(map(int, line.split())) for line in ids.splitlines()]


def _table(checkpoint: Checkpoint) -> str:
    for suffix in _TABLES:
        if checkpoint.matching(suffix):
            return suffix
    tied = checkpoint.json("config.json").get("tie_word_embeddings", True)
    if tied and checkpoint.matching("lm_head.weight"):
        return "lm_head.weight"  # of a tied pair, only one need be stored
    raise ValueError(
        f"{checkpoint.name!r} has no token embeddings named *{', *'.join(_TABLES)}; "
        "pass a text model, and its folder if it is in shards."
    )


def _rows(checkpoint: Checkpoint) -> int | None:
    """Count the rows of the embeddings, without downloading them."""
    if checkpoint.folder is not None:
        with suppress(FileNotFoundError, ValueError):  # a vocabulary needs no weights
            file, name = checkpoint.locate(_table(checkpoint))
            return file.get_slice(name).get_shape()[0]
    config = checkpoint.json("config.json")
    rows = (config.get("text_config") or config).get("vocab_size")
    return rows if isinstance(rows, int) else None


def _spellings(checkpoint: Checkpoint) -> dict[int, str]:
    if (path := next(filter(None, map(checkpoint.find, _VOCABULARIES)), None)) is None:
        return {}
    content = checkpoint.json(path.name) if path.suffix == ".json" else {}
    added = list(checkpoint.json("added_tokens.json").items())
    settings = checkpoint.json("tokenizer_config.json").get("added_tokens_decoder", {})
    try:
        added += [(token["content"], row) for row, token in settings.items()]
        if path.name == "tokenizer.json":
            added += [(token["content"], token["id"]) for token in content.get("added_tokens", [])]
            content = content["model"]["vocab"]
        if path.name == "vocab.txt":
            spellings = dict(enumerate(path.read_text("utf-8-sig").removesuffix("\n").split("\n")))
        elif isinstance(content, list):  # a unigram model lists [spelling, score] in order
            spellings = dict(enumerate(spelling for spelling, _ in content))
        else:
            spellings = {int(row): spelling for spelling, row in content.items()}
        return spellings | {int(row): spelling for spelling, row in added}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is not a vocabulary in UTF-8 ({error}); fetch it again."
        ) from error
