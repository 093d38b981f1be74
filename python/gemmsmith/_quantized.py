"""Matrices of 8 or 4 bits with their scales, and the two ways to make them."""

from dataclasses import dataclass
from typing import Any, Literal

from gemmsmith._calls import Layouts, call, chosen, context_for, require_array, type_named
from gemmsmith._frameworks import Array
from gemmsmith._layouts import reinterpreted, reverse, row_major
from gemmsmith._native import BLOCKS, FOUR_BITS, PACKINGS, Layout, Operation, Option, Role, Tensor, Type

Element = Literal["e4m3", "e5m2", "e4m3_fnuz", "e5m2_fnuz", "e2m1", "i4", "i8"]
Blocks = Literal["1x32", "1x64", "1x128", "1x256", "128x128", "mx"]
Packing = Literal["gptq", "gptq_v2", "awq", "compressed-tensors"]

_SCALE_PADDING = 4
_GROUP_SIZES: dict[int, Blocks] = {32: "1x32", 64: "1x64", 128: "1x128", 256: "1x256"}


@dataclass(frozen=True, eq=False)
class Quantized:
    """Weights [outputs, inputs], those of experts [experts, outputs, inputs], or tokens [tokens, inputs].

    `data` has elements of type `element`, or their bytes. Those of 4 bits pair up along the last axis. `scales` has one
    number for each block, and `offsets` likewise. With no `blocks` there is a scale for each row, or one for all.
    Column k of the data belongs to input `order[k]`.
    """

    data: Array
    scales: Array
    element: Element
    blocks: Blocks | None = None
    offsets: Array | None = None
    order: Array | None = None


def _padded_scales(kind: Type, lines: int, blocks: int) -> Layout:
    """Their transpose, in the layout that kernels load fastest."""
    return row_major(kind, (blocks, -(-lines // _SCALE_PADDING) * _SCALE_PADDING))


def _require_matrix(argument: str, layout: Layout) -> tuple[int, int]:
    if len(layout[1]) != 2:
        raise ValueError(f"{argument} has shape {layout[1]}, but must be a matrix")
    return layout[1][0], layout[1][1]


def _describe_quantize(given: Layouts, element: Type, blocks: Blocks) -> tuple[Operation, Layouts]:
    rows, columns = _require_matrix("x", given["x"])
    data = row_major(Type.u8, (rows, columns // 2 if element in FOUR_BITS else columns))
    lines, depth = {"mx": (1, 32), "128x128": (128, 128)}.get(blocks, (1, 128))
    scales = _padded_scales(Type.u8 if blocks == "mx" else Type.f32, -(-rows // lines), -(-columns // depth))
    of_d = reinterpreted(scales, Type.e8m0, "the scales") if blocks == "mx" else scales
    tensors = {
        Role.A: Tensor("x", given["x"]),
        Role.D: Tensor("the result", reinterpreted(data, element, "the result")),
        Role.scale_d: Tensor("the scales", reverse(of_d)),
    }
    options = {Option.blocks_d: chosen("blocks", blocks, BLOCKS)}
    return Operation("reorder", tensors, options), {"the result": data, "the scales": scales}


def quantize(x: Array, element: Element | None = None, blocks: Blocks = "1x128") -> Quantized:
    """Turns a matrix into fp8 or e2m1 with block scales. By default the elements are the device's own e4m3."""
    element = element or ("e4m3_fnuz" if context_for("x", x).architecture == "gfx942" else "e4m3")
    data, scales = call(_describe_quantize, {"x": x}, chosen("element", element, Type.__members__), blocks)
    return Quantized(data, scales.T, element, blocks)


def _describe_weights(given: Layouts, packing: int, outputs: int, inputs: int) -> tuple[Operation, Layouts]:
    data = row_major(Type.u8, (outputs, inputs // 2))
    tensors = {
        Role.A: Tensor("weight", given["weight"]),
        Role.D: Tensor("the result", reinterpreted(data, Type.i4, "the result")),
    }
    if "g_idx" in given:
        tensors[Role.groups] = Tensor("g_idx", given["g_idx"])
    return Operation("reorder", tensors, {Option.packing: packing}), {"the result": data}


def _stretched(layout: Layout, axis: int, blocks: int) -> Layout:
    """A single group stands for all blocks."""
    kind, shape, strides = layout[0], list(layout[1]), list(layout[2])
    if shape[axis] == 1:
        shape[axis], strides[axis] = blocks, 0
    return kind, shape, strides


def _describe_scales(given: Layouts, kind: Type | None, blocks: int) -> tuple[Operation, Layouts]:
    source = _stretched(given["scales"], 0, blocks)
    result = row_major(kind or source[0], source[1])
    tensors = {Role.A: Tensor("scales", source), Role.D: Tensor("the result", result)}
    return Operation("reorder", tensors), {"the result": result}


def _describe_offsets(given: Layouts, packing: int, block_axis: int) -> tuple[Operation, Layouts]:
    scales = given["scales"]
    _require_matrix("zeros", given["zeros"])
    tensors = {
        Role.A: Tensor("zeros", _stretched(given["zeros"], block_axis, scales[1][0])),
        Role.scale_a: Tensor("scales", reverse(scales)),
        Role.D: Tensor("the result", reverse(scales)),
    }
    return Operation("reorder", tensors, {Option.packing: packing}), {"the result": scales}


def _order_of_inputs(g_idx: Array, inputs: int, group_size: int) -> Array | None:
    groups = g_idx.tolist()
    expected = [k // group_size for k in range(inputs)]
    if sorted(groups) != expected:
        raise ValueError(f"g_idx must put {inputs} inputs into groups of {group_size}")
    order = sorted(range(inputs), key=groups.__getitem__)
    return None if groups == expected else require_array("g_idx", g_idx).integers(order, g_idx)


def pack_weights(
    packing: Packing,
    weight: Array,
    scales: Array,
    zeros: Array | None = None,
    g_idx: Array | None = None,
    *,
    group_size: int | None = None,
    dtype: Any = None,
) -> Quantized:
    """Takes a 4-bit layer's tensors as a checkpoint has them. `dtype` is the tokens', by default the scales'."""
    code = chosen("packing", packing, PACKINGS)
    has_outputs_first = packing == "compressed-tensors"
    rows, columns = _require_matrix("weight", require_array("weight", weight).view(weight)[0])
    _require_matrix("scales", require_array("scales", scales).view(scales)[0])
    scales = scales.T if has_outputs_first else scales
    groups, outputs = scales.shape
    inputs = 8 * columns if has_outputs_first else rows if packing == "awq" else 8 * rows

    size = inputs if groups == 1 else group_size or inputs / groups
    depth = 256 if groups == 1 else int(size)
    if (groups > 1 and size not in _GROUP_SIZES) or -(-inputs // size) != groups:
        raise ValueError(
            f"scales has {groups} groups for {inputs} inputs, but a group must have 32, 64, 128, 256 or all of them. "
            "If the last is partial, give group_size"
        )
    order = None if g_idx is None else _order_of_inputs(g_idx, inputs, int(size))
    arrays = {"weight": weight} | ({} if order is None else {"g_idx": order})
    (data,) = call(_describe_weights, arrays, code, outputs, inputs)
    kind = None if dtype is None else type_named("dtype", dtype)
    (scales,) = call(_describe_scales, {"scales": scales}, kind, -(-inputs // depth))
    offsets = None
    if zeros is not None:
        offsets = call(_describe_offsets, {"scales": scales, "zeros": zeros}, code, int(has_outputs_first))[0].T
    return Quantized(data, scales.T, "i4", _GROUP_SIZES[depth], offsets, order)
