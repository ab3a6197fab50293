"""Where each supported architecture keeps its sizes and tensors."""

from dataclasses import dataclass
from typing import Any

from .checkpoint import Checkpoint


@dataclass(frozen=True)
class Family:
    layers: str  # keys of config.json
    heads: str
    attention: str  # tensor names
    embeddings: str
    key_and_query: tuple[str, str] | None  # None where one tensor holds query, key and value


_GPT2 = Family("n_layer", "n_head", "h.{layer}.attn.c_attn.weight", "wte.weight", None)
_BERT = Family(
    "num_hidden_layers",
    "num_attention_heads",
    "encoder.layer.{layer}.attention.self.{part}.weight",
    "embeddings.word_embeddings.weight",
    ("key", "query"),
)
_DISTILBERT = Family(
    "n_layers",
    "n_heads",
    "transformer.layer.{layer}.attention.{part}.weight",
    "embeddings.word_embeddings.weight",
    ("k_lin", "q_lin"),
)
_FAMILIES = {
    "gpt2": _GPT2,
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "distilbert": _DISTILBERT,
}


def family_of(checkpoint: Checkpoint) -> tuple[Family, dict[str, Any]]:
    """Return the checkpoint's architecture and its configuration."""
    name, config = checkpoint.name, checkpoint.json("config.json")
    if config is None:
        raise FileNotFoundError(
            f"{name!r} has no config.json, which gives the number of heads; "
            "check the name, or put the model's config.json beside its weights."
        )
    positions = config.get("position_embedding_type") or "absolute"
    rotary = any(key.startswith(("rope_", "rotary")) and value for key, value in config.items())
    if rotary or positions != "absolute":
        raise ValueError(
            f"{name!r} uses {'rotary' if rotary else positions} positions, so no single W gives "
            "its scores; choose a model of the GPT-2 or BERT family with absolute positions."
        )
    family = _FAMILIES.get(str(config.get("model_type")))
    if family is None:
        raise ValueError(
            f"{name!r} has the unknown architecture {config.get('model_type')!r}; use one of "
            f"{', '.join(_FAMILIES)}, or build Weights(key, query, identity=0) yourself."
        )
    for key in (family.layers, family.heads):
        if not isinstance(config.get(key), int):
            raise ValueError(f"The config.json of {name!r} lacks a whole number {key!r}; add it.")
    return family, config
