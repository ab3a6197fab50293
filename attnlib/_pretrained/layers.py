"""Cut a layer's tensors into heads, as its architecture and its config.json describe them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._checks import Array, whole_number
from .._model.attention import Attention, MultiHead, Weights
from .checkpoint import Checkpoint, Source


@dataclass(frozen=True)
class Family:
    layers: str  # keys of config.json
    heads: str
    attention: str  # a tensor's name, before ".weight" or ".bias"
    parts: tuple[str, ...] = ("query", "key", "value")  # GPT-2 has one tensor for all three
    causal: bool | None = False  # None where config.json's is_decoder decides


_SIZES, _BLOCK = ("num_hidden_layers", "num_attention_heads"), "layer.{layer}.attention"
_BERT = Family(*_SIZES, f"encoder.{_BLOCK}.self.{{part}}", causal=None)
_FAMILIES = {
    "gpt2": Family("n_layer", "n_head", "h.{layer}.attn.{part}", ("c_attn",), causal=True),
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "distilbert": Family("n_layers", "n_heads", f"transformer.{_BLOCK}.{{part}}_lin", tuple("qkv")),
    "vit": Family(*_SIZES, f"encoder.{_BLOCK}.attention.{{part}}"),
}
_NEWER_VIT = Family(*_SIZES, "layers.{layer}.attention.{part}_proj", tuple("qkv"))  # transformers 5


def load_head(
    name_or_path: Source, *, layer: int, head: int, revision: str | None = None
) -> Weights:
    """Load the weights of one attention head, without biases. Needs the ``pretrained`` extra.

    It reads GPT-2 (DistilGPT2 too), BERT (MiniLM too), RoBERTa, XLM-RoBERTa, DistilBERT and ViT.

    Parameters
    ----------
    name_or_path : str or path
        A name on the Hugging Face hub, a folder, or a safetensors file. The last two need the
        model's ``config.json`` beside the weights.
    layer, head : int
        Indices, from 0. In a pruned model a head keeps the index that it had before.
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
        For an index out of range, a pruned head, rotary or relative positions, quantised
        weights, or an unknown architecture.

    Examples
    --------
    >>> al.load_head("openai-community/gpt2", layer=0, head=1).key.shape
    (768, 64)
    """
    head = whole_number("head", head, 0)
    count, heads = _heads(Checkpoint(name_or_path, revision), layer)
    _in_range("head", head, count)
    if head not in heads:
        raise ValueError(f"head={head} was pruned from layer {layer}; choose from {list(heads)}.")
    return replace(heads[head]["weights"], key_bias=None, query_bias=None)


def load_layer(name_or_path: Source, *, layer: int, revision: str | None = None) -> MultiHead:
    """Load every head of one layer, as the model runs it. Needs the ``pretrained`` extra.

    It reads GPT-2 (DistilGPT2 too), BERT (MiniLM too), RoBERTa, XLM-RoBERTa, DistilBERT and ViT.

    Parameters
    ----------
    name_or_path, layer, revision
        As for `load_head`, which also lists the errors.

    Returns
    -------
    MultiHead
        The heads that were not pruned, in order, each with the model's softmax, scale, biases
        and values. The mask is ``"causal_inclusive"`` for GPT-2 and for a BERT, RoBERTa or
        XLM-RoBERTa with ``is_decoder``, and otherwise ``"none"``; ``is_causal`` in the
        ``config.json`` overrides this.

    Notes
    -----
    Let the n rows of ``X`` be what the layer's attention receives: for GPT-2 and ViT, the hidden
    states after the block's first layer normalisation. Then ``features(layer, X) * sqrt(p) / n``
    is the attention's output, before the output projection.

    Examples
    --------
    >>> heads = al.load_layer("openai-community/gpt2", layer=0).heads
    >>> len(heads), heads[0].value.shape, heads[0].mask
    (12, (768, 64), 'causal_inclusive')
    """
    _, heads = _heads(Checkpoint(name_or_path, revision), layer)
    return MultiHead([Attention("softmax", **head) for head in heads.values()])


def _heads(files: Checkpoint, layer: int) -> tuple[int, dict[int, dict[str, Any]]]:
    """Return the number of heads, and for each that was not pruned the arguments of `Attention`."""
    layer, (family, config) = whole_number("layer", layer, 0), _family_of(files)
    _in_range("layer", layer, config[family.layers])
    count = config[family.heads]
    try:
        kept = sorted({*range(count)} - {*(config.get("pruned_heads") or {}).get(str(layer), [])})
    except (AttributeError, TypeError) as error:
        raise ValueError(
            f"In the config.json of {files.name!r}, pruned_heads must give a list of heads for "
            'each layer, as in {"0": [1, 2]}; correct it.'
        ) from error
    if not kept:
        raise ValueError(f"Every head of layer={layer} was pruned; choose another layer.")

    def stored(kind: str) -> Array:  # GPT-2 stores (input, output), and the others its transpose
        names = (family.attention.format(layer=layer, part=part) for part in family.parts)
        tensors = np.concatenate([files.tensor(f"{name}.{kind}") for name in names])
        return tensors.T if len(family.parts) == 3 else tensors

    matrix = stored("weight")  # the query's columns, then the key's and the value's
    (p, width), size = matrix.shape, config.get("head_dim") or len(matrix) / count
    if width != 3 * len(kept) * size or size % 1:
        raise ValueError(
            f"Layer {layer} has {width // 3} columns of keys, which do not divide into {len(kept)} "
            f"heads of size {size:g}; in config.json, correct its pruned_heads or {family.heads}."
        )
    biased = config.get("qkv_bias", True) and files.matching("bias")
    biases = stored("bias").reshape(3, len(kept), -1) if biased else np.full((3, len(kept)), None)
    # The book divides a score by √p, so `scale` turns that into the model's own divisor.
    scale = np.sqrt(p / size if config.get("scale_attn_weights", True) else p)
    scale /= layer + 1 if config.get("scale_attn_by_inverse_layer_idx") else 1
    causal = config.get("is_decoder") if family.causal is None else family.causal
    mask, heads = "causal_inclusive" if config.get("is_causal", causal) else "none", {}
    matrices = matrix.reshape(p, 3, len(kept), -1)  # [input, part, head, output]
    for i, head in enumerate(kept):
        query, key, value = matrices[:, :, i].swapaxes(0, 1)
        query_bias, key_bias, value_bias = biases[:, i]
        W = Weights(key, query, identity=0, key_bias=key_bias, query_bias=query_bias).scaled(scale)
        heads[head] = {"weights": W, "mask": mask, "value": value, "value_bias": value_bias}
    return count, heads


def _in_range(name: str, index: int, count: int) -> None:
    if index >= count:
        raise ValueError(f"{name}={index} is out of range; choose from 0 to {count - 1}.")


def _family_of(files: Checkpoint) -> tuple[Family, dict[str, Any]]:
    """Return the model's architecture and its configuration."""
    name, config = files.name, files.json("config.json")
    if not config:
        raise files.missing(
            "has no config.json, which gives the number of heads; "
            "check the name, or put the model's config.json beside its weights."
        )
    positions = config.get("position_embedding_type") or "absolute"
    rotary = any(key.startswith(("rope_", "rotary")) and value for key, value in config.items())
    if rotary or positions != "absolute":
        raise ValueError(
            f"{name!r} uses {'rotary' if rotary else positions} positions, so no single W gives "
            "its scores; choose a GPT-2, BERT or ViT model with absolute positions, or give its "
            "attention to Pattern, as the book's page 'Use the library' shows."
        )
    family = _FAMILIES.get(str(config.get("model_type")))
    if family is None:
        raise ValueError(
            f"{name!r} has the unknown architecture {config.get('model_type')!r}; use one of "
            f"{', '.join(_FAMILIES)}, or build Weights(key, query, identity=0) yourself."
        )
    for key in (family.layers, family.heads):
        if not isinstance(config.get(key), int) or config[key] < 1:
            raise ValueError(f"The config.json of {name!r} lacks a whole number {key!r}; add it.")
    if family is _FAMILIES["vit"] and files.matching("attention.q_proj.weight"):
        family = _NEWER_VIT
    return family, config
