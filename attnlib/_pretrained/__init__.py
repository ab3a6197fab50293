"""Read attention heads and embeddings from safetensors checkpoints, without torch."""
