"""Gemmsmith's products as operators and modules of PyTorch, for autograd, torch.compile and CUDA graphs."""

from gemmsmith.torch._modules import GroupedLinear, MixtureOfExperts, QuantizedLinear
from gemmsmith.torch._operators import einsum, grouped_matmul, linear, matmul, quantize

__all__ = [
    "GroupedLinear",
    "MixtureOfExperts",
    "QuantizedLinear",
    "einsum",
    "grouped_matmul",
    "linear",
    "matmul",
    "quantize",
]
