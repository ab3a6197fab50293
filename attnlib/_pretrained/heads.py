"""One head of a pretrained model, as Weights."""

import numpy as np

from .._checks import whole_number
from .._model.attention import Weights
from .checkpoint import Checkpoint, Source
from .families import family_of


def load_head(
    name_or_path: Source, *, layer: int, head: int, revision: str | None = None
) -> Weights:
    """Load one attention head of a GPT-2 or BERT model. Needs the ``pretrained`` extra.

    Parameters
    ----------
    name_or_path : str or path
        A name on the Hugging Face hub, a folder, or a safetensors file. The last two need the
        model's ``config.json`` beside the weights.
    layer, head : int
        Indices, from 0.
    revision : str, optional
        A commit, tag or branch on the hub.

    Returns
    -------
    Weights
        Such that ``x_key @ W @ x_query / sqrt(p)`` is the model's own score, biases aside.
        The factor ``sqrt(p / head size)`` that this takes is part of `key`.

    Raises
    ------
    ConnectionError
        If the hub cannot be reached and the model is not cached.
    ValueError
        For an index out of range, rotary positions, or an unknown architecture.

    Examples
    --------
    >>> al.load_head("openai-community/gpt2", layer=0, head=1).key.shape
    (768, 64)
    """
    layer, head = whole_number("layer", layer, 0), whole_number("head", head, 0)
    checkpoint = Checkpoint(name_or_path, revision)
    family, config = family_of(checkpoint)
    heads = config[family.heads]
    for name, index, count in (("layer", layer, config[family.layers]), ("head", head, heads)):
        if index >= count:
            raise ValueError(f"{name}={index} is out of range; choose from 0 to {count - 1}.")

    if family.key_and_query is None:
        query, key, _ = np.hsplit(checkpoint.tensor(family.attention.format(layer=layer)), 3)
    else:  # stored as (output, input)
        key, query = (
            checkpoint.tensor(family.attention.format(layer=layer, part=part)).T
            for part in family.key_and_query
        )
    p, width = key.shape
    if width % heads:
        raise ValueError(
            f"config.json gives {heads} heads, which do not divide {width}; correct it."
        )
    size = width // heads
    scale = np.sqrt(p / size if config.get("scale_attn_weights", True) else p)
    if config.get("scale_attn_by_inverse_layer_idx"):
        scale /= layer + 1
    columns = slice(head * size, (head + 1) * size)
    return Weights(scale * key[:, columns], query[:, columns], identity=0)
