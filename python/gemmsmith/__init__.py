"""Fast matrix products on AMD and NVIDIA GPUs, for arrays of PyTorch, CuPy and NumPy."""

from gemmsmith._native import __version__
from gemmsmith._products import einsum, grouped_matmul, linear, matmul
from gemmsmith._quantized import Quantized, pack_weights, quantize

__all__ = ["Quantized", "__version__", "einsum", "grouped_matmul", "linear", "matmul", "pack_weights", "quantize"]
