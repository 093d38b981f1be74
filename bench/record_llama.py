#!/usr/bin/env python3
"""Records the GEMMs of Llama 3 8B, as PyTorch's TunableOp logs them, in tunableop_untuned0.csv.

It needs a GPU, PyTorch and Transformers. The weights are random, and one layer stands for the 32, which are alike.
"""
import os

os.environ.update(PYTORCH_TUNABLEOP_ENABLED="1", PYTORCH_TUNABLEOP_TUNING="0", PYTORCH_TUNABLEOP_RECORD_UNTUNED="1")

import torch  # noqa: E402
from transformers import LlamaConfig, LlamaForCausalLM  # noqa: E402

PROMPT_LENGTHS = (77, 128, 256, 333, 512, 768, 1024, 1500, 2048, 4096)
DECODING_BATCHES = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192)
TRAINING_LENGTHS = (2048, 4096)

torch.set_default_device("cuda")
torch.set_default_dtype(torch.bfloat16)
model = LlamaForCausalLM(
    LlamaConfig(
        vocab_size=128256,
        hidden_size=4096,
        intermediate_size=14336,
        num_hidden_layers=1,
        num_attention_heads=32,
        num_key_value_heads=8,
        max_position_embeddings=8192,
    )
)


def tokens(batch: int, length: int) -> torch.Tensor:
    return torch.randint(model.config.vocab_size, (batch, length))


with torch.no_grad():
    for length in PROMPT_LENGTHS:
        model(tokens(1, length), logits_to_keep=1)
    for batch in DECODING_BATCHES:
        model(tokens(batch, 1))
for length in TRAINING_LENGTHS:
    text = tokens(1, length)
    model(text, labels=text).loss.backward()
