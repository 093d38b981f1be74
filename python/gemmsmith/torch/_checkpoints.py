"""The quantized weights of a layer, from its tensors as checkpoints name and store them."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor

from gemmsmith._calls import chosen, context_for
from gemmsmith._quantized import Packing, Quantized, pack_weights

Format = Literal["fp8", "mxfp4"] | Packing

_GPTQ = ("qweight", "scales"), ("qzeros", "g_idx")
_NAMES = {
    "fp8": (("weight", "weight_scale_inv"), ()),
    "mxfp4": (("blocks", "scales"), ()),
    "gptq": _GPTQ,
    "gptq_v2": _GPTQ,
    "awq": (("qweight", "scales", "qzeros"), ()),
    "compressed-tensors": (("weight_packed", "weight_scale"), ("weight_zero_point", "weight_g_idx")),
}
"""Those that must be there, and those that may."""


def _block_fp8(weight: Tensor, scales: Tensor) -> Quantized:
    if weight.dtype != torch.float8_e4m3fn:
        raise TypeError(f"weight holds {weight.dtype}, but must hold torch.float8_e4m3fn")
    data = weight.view(torch.uint8)
    if context_for("weight", weight).architecture != "gfx942":
        return Quantized(data, scales.float(), "e4m3", "128x128")
    # The same bits are worth half as much there. Negative zero is its NaN.
    fnuz = data.masked_fill(data == 0x80, 0).masked_fill(data & 0x7F == 0x7F, 0x80)
    return Quantized(fnuz, 2 * scales.float(), "e4m3_fnuz", "128x128")


def read_weights(
    tensors: Mapping[str, Tensor], format: Format, dtype: torch.dtype | None, group_size: int | None
) -> Quantized:
    needed, optional = chosen("format", format, _NAMES)
    if missing := [name for name in needed if name not in tensors]:
        raise ValueError(f"tensors lacks {' and '.join(missing)}, which a layer of {format} has")
    weight, scales, *others = (tensors.get(name) for name in (*needed, *optional))
    assert weight is not None and scales is not None
    if format == "fp8":
        return _block_fp8(weight, scales)
    if format == "mxfp4":
        return Quantized(weight.flatten(-2), scales.mT.contiguous().mT, "e2m1", "mx")
    return pack_weights(format, weight, scales, *others, group_size=group_size, dtype=dtype)
