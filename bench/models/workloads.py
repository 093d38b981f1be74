"""The work that bench/models/compare.py times: randomly initialised Transformers models, and single calls."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers

Step = Callable[[], object]

DEVICE = "cuda"
LLAMA_3_8B = {
    "vocab_size": 128256,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 8192,
}
PROMPT_TOKENS = 512


def tokens(model: Any, sequences: int, length: int) -> torch.Tensor:
    return torch.randint(model.config.vocab_size, (sequences, length), device=DEVICE)


@functools.cache
def llama() -> Any:
    with torch.device(DEVICE):
        config = transformers.LlamaConfig(**LLAMA_3_8B)
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def gpt2_training() -> Step:
    """8 x 1024 tokens, with bf16 autocast and AdamW."""
    with torch.device(DEVICE):
        model = transformers.AutoModelForCausalLM.from_config(transformers.GPT2Config(use_cache=False)).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    batch = tokens(model, 8, 1024)

    def step() -> None:
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = model(batch, labels=batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def llama_decoding(sequences: int) -> Step:
    """One new token for each sequence, after a prompt."""
    model = llama().eval()
    with torch.no_grad():
        cache = model(tokens(model, sequences, PROMPT_TOKENS), logits_to_keep=1).past_key_values
    token = tokens(model, sequences, 1)

    def step() -> None:
        with torch.no_grad():
            model(token, past_key_values=cache)
        cache.crop(-1)

    return step


def llama_prefill() -> Step:
    """One prompt of 2048 tokens."""
    model = llama().eval()
    prompt = tokens(model, 1, 2048)

    def step() -> None:
        with torch.no_grad():
            model(prompt, logits_to_keep=1)

    return step


def llama_training() -> Step:
    """The forward and backward passes for 2048 tokens. Two optimisers' states would not fit on one GPU."""
    model = llama().train()
    batch = tokens(model, 1, 2048)

    def step() -> None:
        model(batch, labels=batch, use_cache=False).loss.backward()
        model.zero_grad()

    return step


def wide_types() -> Step:
    """The products that run without wgmma. With GEMMSMITH_SERVE_ALL=1 and --layers, they show what to pass on."""
    shapes = [(side, side, side) for side in (64, 128, 256, 512, 1024, 2048, 4096)]
    shapes += [
        (1, 4096, 4096),
        (16, 4096, 4096),
        (128, 4096, 1024),
        (64, 64, 65536),
        (4096, 4096, 64),
        (999, 1001, 1003),
    ]
    pairs = [
        (torch.randn(m, k, device=DEVICE, dtype=dtype), torch.randn(n, k, device=DEVICE, dtype=dtype).T)
        for dtype in (torch.float32, torch.float64, torch.complex64, torch.complex128)
        for m, n, k in shapes
    ]
    return lambda: [torch.mm(*pair).shape for pair in pairs * 3]


MODELS: dict[str, Callable[[], Step]] = {
    "gpt2-training": gpt2_training,
    "llama-decoding": lambda: llama_decoding(1),
    "llama-decoding-16": lambda: llama_decoding(16),
    "llama-prefill": llama_prefill,
    "llama-training": llama_training,
    "wide-types": wide_types,
}


def small_calls(operator: str, new_sizes: bool) -> Iterator[Step]:
    """Products that are so small that the GPU keeps up with the host."""
    x, weight, bias = (torch.randn(shape, device=DEVICE).bfloat16() for shape in [(4096, 256), (256, 256), (256,)])
    for call in range(4000):
        rows = x[: 64 + call if new_sizes else 64]
        if operator == "mm":
            yield functools.partial(torch.mm, rows, weight.T)
        else:
            yield functools.partial(torch.addmm, bias, rows, weight.T)


CALLS: dict[str, Callable[[], Iterator[Step]]] = {
    "mm": lambda: small_calls("mm", False),
    "addmm": lambda: small_calls("addmm", False),
    "mm-new-size": lambda: small_calls("mm", True),
    "addmm-new-size": lambda: small_calls("addmm", True),
}
