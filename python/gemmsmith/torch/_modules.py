"""Layers of quantized and mixture-of-experts models."""

import math
from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn

from gemmsmith._products import Activation
from gemmsmith._quantized import Quantized
from gemmsmith.torch._checkpoints import Format, read_weights
from gemmsmith.torch._operators import linear, quantize


class QuantizedLinear(nn.Module):
    """A linear layer for inference, or one for each of several experts. Block-fp8 weights quantize their tokens."""

    data: Tensor
    scales: Tensor
    offsets: Tensor | None
    order: Tensor | None
    bias: Tensor | None

    def __init__(self, weight: Quantized, bias: Tensor | None = None) -> None:
        super().__init__()
        self.element, self.blocks = weight.element, weight.blocks
        # The f32 scales of fp8 are kept as words, which `half()` and its like leave alone.
        self.quantizes_tokens = weight.blocks == "128x128" and weight.scales.dtype == torch.float32
        scales = weight.scales.view(torch.int32) if self.quantizes_tokens else weight.scales
        parts = {"data": weight.data, "scales": scales, "offsets": weight.offsets, "order": weight.order, "bias": bias}
        for name, tensor in parts.items():
            self.register_buffer(name, tensor)

    @classmethod
    def from_checkpoint(
        cls,
        tensors: Mapping[str, Tensor],
        format: Format,
        *,
        prefix: str = "",
        dtype: torch.dtype | None = None,
        group_size: int | None = None,
    ) -> "QuantizedLinear":
        """Takes the tensors whose names start with `prefix`. `dtype` is that of the tokens."""
        own = {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
        bias = own.get("bias")
        return cls(read_weights(own, format, dtype, group_size), None if bias is None else bias.to(dtype or bias.dtype))

    def forward(self, x: Tensor, offsets: Tensor | None = None, activation: Activation | None = None) -> Tensor:
        scales = self.scales.view(torch.float32) if self.quantizes_tokens else self.scales
        weight = Quantized(self.data, scales, self.element, self.blocks, self.offsets, self.order)
        if not self.quantizes_tokens:
            return linear(x, weight, self.bias, activation=activation, offsets=offsets)
        tokens = quantize(x.reshape(-1, x.shape[-1]).contiguous(), self.element)
        y = linear(tokens, weight, self.bias, activation=activation, offsets=offsets, out_dtype=x.dtype)
        return y.reshape(*x.shape[:-1], y.shape[-1])


class GroupedLinear(nn.Module):
    """A linear layer for each of several experts, with weights [experts, outputs, inputs]."""

    def __init__(self, experts: int, inputs: int, outputs: int, bias: bool = False) -> None:
        super().__init__()
        bound = 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(torch.empty(experts, outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(experts, outputs).uniform_(-bound, bound)) if bias else None

    def forward(self, x: Tensor, offsets: Tensor, activation: Activation | None = None) -> Tensor:
        return linear(x, self.weight, self.bias, activation=activation, offsets=offsets)


class MixtureOfExperts(nn.Module):
    """Sends each token through its `top_k` best experts, and adds their results by the router's softmax.

    The rows of `gate_up` alternate gate and value. Nothing waits for the GPU, so the layer can be captured in a graph.
    """

    def __init__(
        self,
        router: nn.Module,
        gate_up: GroupedLinear | QuantizedLinear,
        down: GroupedLinear | QuantizedLinear,
        top_k: int,
        activation: Activation = "swiglu",
        renormalize: bool = True,
    ) -> None:
        super().__init__()
        self.router, self.gate_up, self.down = router, gate_up, down
        self.top_k, self.activation, self.renormalize = top_k, activation, renormalize

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.reshape(-1, x.shape[-1])
        scores = self.router(tokens).float().softmax(-1)
        shares, experts = scores.topk(self.top_k)
        if self.renormalize:
            shares = shares / shares.sum(-1, keepdim=True)
        experts, order = experts.flatten().sort()
        every = torch.arange(scores.shape[-1], device=x.device)
        offsets = torch.searchsorted(experts, every, right=True, out_int32=True)

        routed = tokens.index_select(0, order // self.top_k)
        results = self.down(self.gate_up(routed, offsets, self.activation), offsets)
        by_token = results.index_select(0, order.argsort()).view(*shares.shape, x.shape[-1])
        return cast(Tensor, (by_token * shares.to(x.dtype)[..., None]).sum(1).reshape(x.shape))
