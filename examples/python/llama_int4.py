"""A block of Llama 3 8B with int4 weights, beside the same block in stock PyTorch, with bf16 and with int4 weights."""

from collections.abc import Callable
from functools import partial

import torch
from timing import microseconds, require_close
from torch import Tensor
from torch.nn import functional

from gemmsmith.torch import QuantizedLinear

WIDTH, INNER, HEADS, KV_HEADS, HEAD, GROUP = 4096, 14336, 32, 8, 128, 128
SHAPES = [((HEADS + 2 * KV_HEADS) * HEAD, WIDTH), (WIDTH, WIDTH), (2 * INNER, WIDTH), (WIDTH, INNER)]
Layer = Callable[[Tensor], Tensor]


def make_layers(outputs: int, inputs: int) -> tuple[Layer, Layer, Layer]:
    """One set of random weights as a GPTQ checkpoint for Gemmsmith, in bf16, and in PyTorch's own int4 layout."""
    codes = torch.randint(1, 16, (outputs, inputs), dtype=torch.int32)
    scales = ((0.5 + torch.rand(inputs // GROUP, outputs)) / (5 * inputs**0.5)).bfloat16()
    qweight = torch.stack([codes.T[nibble::8] << 4 * nibble for nibble in range(8)]).sum(0).int()
    ours = QuantizedLinear.from_checkpoint({"qweight": qweight, "scales": scales}, "gptq")
    dense = (codes - 8) * scales.T.repeat_interleave(GROUP, 1)
    packed = torch._convert_weight_to_int4pack((codes[:, ::2] << 4 | codes[:, 1::2]).byte(), 8)
    with_zeros = torch.stack([scales, 0 * scales], -1)
    return ours, lambda x: x @ dense.T, lambda x: torch._weight_int4pack_mm(x, packed, GROUP, with_zeros)


def block(x: Tensor, qkv: Layer, out: Layer, gated: Layer, down: Layer) -> Tensor:
    """Without rotary embeddings or a cache of keys, which no GEMM sees."""
    heads = qkv(functional.rms_norm(x, [WIDTH])).view(1, len(x), -1, HEAD).transpose(1, 2)
    q, k, v = heads.split([HEADS, KV_HEADS, KV_HEADS], 1)
    attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    x = x + out(attended.transpose(1, 2).reshape(x.shape))
    return x + down(gated(functional.rms_norm(x, [WIDTH])))


def with_swiglu(layer: Layer, x: Tensor) -> Tensor:
    y = layer(x)
    return functional.silu(y[:, ::2]) * y[:, 1::2]


def main() -> None:
    torch.set_default_device("cuda")
    ours, dense, int4 = (list(layers) for layers in zip(*(make_layers(*shape) for shape in SHAPES)))
    ours[2] = partial(ours[2], activation="swiglu")
    dense[2], int4[2] = partial(with_swiglu, dense[2]), partial(with_swiglu, int4[2])
    print("tokens  Gemmsmith int4  PyTorch bf16  PyTorch int4  (microseconds)")
    for tokens in (1, 16, 256):
        x = torch.randn(tokens, WIDTH, dtype=torch.bfloat16)
        require_close(block(x, *ours), block(x, *dense))
        times = [microseconds(partial(block, x, *layers)) for layers in (ours, dense, int4)]
        print(f"{tokens:6}  {times[0]:14.0f}  {times[1]:12.0f}  {times[2]:12.0f}")


if __name__ == "__main__":
    main()
