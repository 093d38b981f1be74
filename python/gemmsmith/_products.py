"""Products of row-major arrays. The C API is column-major, so each is described as its transpose."""

import math
import string
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, Literal

from gemmsmith._calls import Layouts, call, chosen, require_array, type_named
from gemmsmith._frameworks import Array
from gemmsmith._layouts import batch_last, permuted, reinterpreted, reverse, row_major
from gemmsmith._native import ACTIVATIONS, BLOCKS, BYTES, DEPTH_GROUPS, Layout, Operation, Option, Role, Tensor, Type
from gemmsmith._quantized import Quantized

Activation = Literal["relu", "gelu", "silu", "sigmoid", "swiglu", "clamped_swiglu"]
_Format = tuple[str, str | None] | None
"""A Quantized's element and blocks."""

_RESULT = "the result"


def _result(kind: Type, out_dtype: Any, shape: Sequence[int]) -> Layout:
    usual = kind if kind in BYTES else Type.i32 if kind == Type.i8 else Type.bf16
    return row_major(usual if out_dtype is None else type_named("out_dtype", out_dtype), shape)


def _require_rank(argument: str, layout: Layout, *ranks: int) -> None:
    if len(layout[1]) not in ranks:
        raise ValueError(f"{argument} has shape {layout[1]}, but must have {' or '.join(map(str, ranks))} dimensions")


def _require_match(given: Layouts, first: str, second: str, depths: tuple[int, int]) -> None:
    if depths[0] != depths[1]:
        shapes = " and ".join(f"{name} of shape {given[name][1]}" for name in (first, second))
        raise ValueError(f"{shapes} cannot be multiplied: they have {depths[0]} and {depths[1]} inputs")


def _require_one_type(given: Layouts, first: str, second: str) -> None:
    one, other = given[first][0], given[second][0]
    if one != other and (one in BYTES or other in BYTES):
        raise TypeError(f"{second} holds {other.name}, but {first} holds {one.name}")


def _describe_matmul(given: Layouts, out_dtype: Any) -> tuple[Operation, Layouts]:
    _require_one_type(given, "a", "b")
    a, b = given["a"], given["b"]
    if not a[1] or not b[1]:
        raise ValueError(f"{'b' if a[1] else 'a'} is a scalar, but must have a dimension")
    left = permuted(a, (None, 0)) if len(a[1]) == 1 else a
    right = permuted(b, (0, None)) if len(b[1]) == 1 else b
    _require_match(given, "a", "b", (left[1][-1], right[1][-2]))
    pairs = list(zip_longest(left[1][-3::-1], right[1][-3::-1], fillvalue=1))[::-1]
    if any(1 not in pair and pair[0] != pair[1] for pair in pairs):
        raise ValueError(f"the batches of a, of shape {a[1]}, and of b, of shape {b[1]}, do not broadcast")
    batch = [other if one == 1 else one for one, other in pairs]
    d = _result(a[0], out_dtype, (*batch, left[1][-2], right[1][-1]))
    tensors = {
        Role.A: Tensor("b", reverse(right)),
        Role.B: Tensor("a", reverse(left)),
        Role.D: Tensor(_RESULT, reverse(d)),
    }
    shape = (*batch, *a[1][-2:-1], *(b[1][-1:] if len(b[1]) > 1 else ()))
    return Operation("gemm", tensors), {_RESULT: row_major(d[0], shape)}


def matmul(a: Array, b: Array, *, out_dtype: Any = None) -> Array:
    """`a @ b`, with NumPy's rules for vectors and batches."""
    return call(_describe_matmul, {"a": a, "b": b}, out_dtype)[0]


def _elements(given: Layouts, name: str, form: _Format) -> Layout:
    if form is None:
        return given[name]
    return reinterpreted(given[name], chosen(f"{name}.element", form[0], Type.__members__), name)


def _scales(given: Layouts, name: str, blocks: str | None) -> Layout:
    """Shaped as the operand is, with one column if they are not for blocks."""
    layout = reinterpreted(given[name], Type.e8m0, name) if blocks == "mx" else given[name]
    return permuted(layout, (0, None)) if blocks is None and len(layout[1]) == 1 else layout


def _describe_linear(
    given: Layouts, of_x: _Format, of_weight: _Format, activation: Activation | None, out_dtype: Any
) -> tuple[Operation, Layouts]:
    x, weight = _elements(given, "x", of_x), _elements(given, "weight", of_weight)
    _require_rank("x", x, 2)
    _require_rank("weight", weight, 3 if "offsets" in given else 2)
    _require_match(given, "x", "weight", (x[1][-1], weight[1][-1]))
    if of_weight is None:
        _require_one_type(given, "x", "weight")
    options = {Option.activation: chosen("activation", activation, ACTIVATIONS)}
    outputs = weight[1][-2] // (2 if activation and activation.endswith("swiglu") else 1)
    d = _result(Type.bf16 if of_x else x[0], out_dtype, (x[1][0], outputs))
    tensors = {
        Role.A: Tensor("weight", batch_last(weight)),
        Role.B: Tensor("x", reverse(x)),
        Role.D: Tensor(_RESULT, reverse(d)),
    }
    if bias := given.get("bias"):
        if bias[1] not in (weight[1][:-1], weight[1][-2:-1]):
            raise ValueError(f"bias has shape {bias[1]}, but must have {weight[1][:-1]}")
        tensors[Role.bias] = Tensor("bias", permuted(bias, (1, None, 0)) if len(bias[1]) == 2 else bias)
    if "offsets" in given:
        tensors[Role.groups] = Tensor("offsets", given["offsets"])
    if of_weight:
        options[Option.blocks_a] = chosen("weight.blocks", of_weight[1], BLOCKS)
        for role, name in ((Role.scale_a, "weight.scales"), (Role.zero_a, "weight.offsets")):
            if name in given:
                tensors[role] = Tensor(name, batch_last(_scales(given, name, of_weight[1])))
    if of_x:
        options[Option.blocks_b] = chosen("x.blocks", of_x[1], BLOCKS)
        tensors[Role.scale_b] = Tensor("x.scales", reverse(_scales(given, "x.scales", of_x[1])))
    return Operation("gemm", tensors, options), {_RESULT: d}


def _take_apart(name: str, operand: Array | Quantized, arrays: dict[str, Array]) -> _Format:
    if not isinstance(operand, Quantized):
        arrays[name] = operand
        return None
    arrays[name], arrays[f"{name}.scales"] = operand.data, operand.scales
    if operand.offsets is not None:
        arrays[f"{name}.offsets"] = operand.offsets
    return operand.element, operand.blocks


def linear(
    x: Array | Quantized,
    weight: Array | Quantized,
    bias: Array | None = None,
    *,
    activation: Activation | None = None,
    offsets: Array | None = None,
    out_dtype: Any = None,
) -> Array:
    """`activation(x @ weight.T + bias)`. The gated activations take alternate rows of the weights as gate and value.

    With `offsets`, the weights and the bias are those of several experts, and expert i takes the rows of x that end at
    `offsets[i]`.
    """
    leading = None
    order = weight.order if isinstance(weight, Quantized) else None
    if isinstance(x, Quantized):
        if order is not None or x.order is not None or x.offsets is not None:
            raise ValueError("a quantized x takes no offsets, and neither x nor weight may then have an order")
    else:
        require_array("x", x)
        if x.ndim not in (0, 2):
            leading = x.shape[:-1]
            x = x.reshape(math.prod(leading), x.shape[-1])
        if order is not None and x.shape[1:] == order.shape:
            x = x[:, order]
    arrays: dict[str, Array] = {}
    forms = _take_apart("x", x, arrays), _take_apart("weight", weight, arrays)
    if bias is not None:
        arrays["bias"] = bias
    if offsets is not None:
        arrays["offsets"] = offsets
    (result,) = call(_describe_linear, arrays, *forms, activation, out_dtype)
    return result if leading is None else result.reshape(*leading, result.shape[-1])


def _describe_grouped(given: Layouts, out_dtype: Any) -> tuple[Operation, Layouts]:
    a, b, offsets = given["a"], given["b"], given["offsets"]
    _require_one_type(given, "a", "b")
    _require_rank("a", a, 2)
    _require_rank("b", b, 2, 3)
    _require_rank("offsets", offsets, 1)
    _require_match(given, "a", "b", (a[1][1], b[1][-2]))
    cuts_depth = len(b[1]) == 2
    d = _result(a[0], out_dtype, (*(offsets[1] if cuts_depth else ()), a[1][0], b[1][-1]))
    tensors = {
        Role.A: Tensor("b", reverse(b)),
        Role.B: Tensor("a", reverse(a)),
        Role.D: Tensor(_RESULT, reverse(d)),
        Role.groups: Tensor("offsets", offsets),
    }
    return Operation("gemm", tensors, {Option.grouping: DEPTH_GROUPS} if cuts_depth else {}), {_RESULT: d}


def grouped_matmul(a: Array, b: Array, offsets: Array, *, out_dtype: Any = None) -> Array:
    """A product for each group, where `offsets` has the groups' ends as int32.

    If b is [groups, k, n], the groups share out the rows of a, and the result is [rows, n]. If b is [k, n], they share
    out k, and the result is [groups, rows, n].
    """
    return call(_describe_grouped, {"a": a, "b": b, "offsets": offsets}, out_dtype)[0]


def split_notation(notation: str) -> tuple[str, str, str]:
    """The letters of a, b and the result. Without an arrow, the result has those that occur once, sorted."""
    inputs, arrow, output = "".join(notation.split()).partition("->")
    of_a, comma, of_b = inputs.partition(",")
    letters = of_a + of_b
    if not comma or not set(letters + output) <= set(string.ascii_letters) or not set(output) <= set(letters):
        raise ValueError(f"notation is {notation!r}, but must have letters for two operands, as in 'bik,bkj->bij'")
    return of_a, of_b, output if arrow else "".join(sorted(one for one in letters if letters.count(one) == 1))


def _describe_einsum(given: Layouts, notation: str, out_dtype: Any) -> tuple[Operation, Layouts]:
    _require_one_type(given, "a", "b")
    of_a, of_b, of_d = split_notation(notation)
    sizes: dict[str, int] = {}
    for name, letters in (("a", of_a), ("b", of_b)):
        _require_rank(name, given[name], len(letters))
        for letter, size in zip(letters, given[name][1]):
            if sizes.setdefault(letter, size) != size:
                raise ValueError(f"{name} gives {letter} the size {size}, but it already has {sizes[letter]}")
    d = _result(given["a"][0], out_dtype, [sizes[letter] for letter in of_d])
    tensors = {Role.A: Tensor("a", given["a"]), Role.B: Tensor("b", given["b"]), Role.D: Tensor(_RESULT, d)}
    return Operation("contraction", tensors, notation=f"{of_a},{of_b}->{of_d}"), {_RESULT: d}


def einsum(notation: str, a: Array, b: Array, *, out_dtype: Any = None) -> Array:
    """A contraction of two arrays, such as `bhqd,bhkd->bhqk`."""
    return call(_describe_einsum, {"a": a, "b": b}, notation, out_dtype)[0]
