"""The operators `torch.ops.gemmsmith.*`, and the functions that call them."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional

import gemmsmith
from gemmsmith._products import Activation, split_notation
from gemmsmith._quantized import Blocks, Element, Quantized

Gradients = tuple[Tensor | None, ...]
_operators = torch.ops.gemmsmith


def _define(name: str, schema: str, run: Callable[..., Any], shape: Callable[..., Any], backward: Any = None) -> None:
    operator = torch.library.custom_op(f"gemmsmith::{name}", run, mutates_args=(), schema=schema)
    operator.register_fake(shape)
    if backward is not None:
        operator.register_autograd(backward, setup_context=_save_inputs)


def _save_inputs(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*(None if isinstance(one, str) else one for one in inputs))
    ctx.words = [one for one in inputs if isinstance(one, str)]


def _needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors)


def _is_eager(*tensors: Tensor | None) -> bool:
    """Whether nothing needs to see an operator, whose dispatch would take longer than the launch."""
    if torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack() or torch._C._get_tracing_state():
        return False
    tracks = torch.is_grad_enabled()
    for tensor in tensors:
        if tensor is not None and (type(tensor) not in _PLAIN or (tracks and tensor.requires_grad)):
            return False
    return True


_PLAIN = (Tensor, torch.nn.Parameter)


def _empty_result(like: Tensor, shape: Any) -> Tensor:
    narrow = torch.int32 if like.dtype == torch.int8 else torch.bfloat16
    return like.new_empty(shape, dtype=narrow if like.element_size() == 1 else like.dtype)


def _matmul_shape(a: Tensor, b: Tensor) -> Tensor:
    return _empty_result(a, (a.float() @ b.float()).shape)


def _adjoint(matrix: Tensor) -> Tensor:
    return matrix.mH.resolve_conj()


def _matmul_backward(ctx: Any, grad: Tensor) -> Gradients:
    a, b = ctx.saved_tensors
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    grad = grad.unsqueeze(-1) if b.ndim == 1 else grad
    grad = grad.unsqueeze(-2) if a.ndim == 1 else grad
    of_a, of_b = ctx.needs_input_grad
    return (
        matmul(grad, _adjoint(right)).sum_to_size(left.shape).reshape(a.shape) if of_a else None,
        matmul(_adjoint(left), grad).sum_to_size(right.shape).reshape(b.shape) if of_b else None,
    )


def matmul(a: Tensor, b: Tensor) -> Tensor:
    return cast(Tensor, (gemmsmith.matmul if _is_eager(a, b) else _operators.matmul)(a, b))


def _grouped_shape(a: Tensor, b: Tensor, offsets: Tensor) -> Tensor:
    return _empty_result(a, (*(offsets.shape if b.ndim == 2 else ()), a.shape[0], b.shape[-1]))


def _grouped_backward(ctx: Any, grad: Tensor) -> Gradients:
    a, b, offsets = ctx.saved_tensors
    grad = grad.contiguous()
    of_a, of_b, _ = ctx.needs_input_grad
    if b.ndim == 3:
        return (
            _in_groups(grouped_matmul(grad, b.mT, offsets), offsets) if of_a else None,
            grouped_matmul(a.T, grad, offsets) if of_b else None,
            None,
        )
    return (
        _in_groups(grouped_matmul(b, grad.mT, offsets), offsets).T if of_a else None,
        _in_groups(grouped_matmul(a.T, grad, offsets), offsets) if of_b else None,
        None,
    )


def _in_groups(rows: Tensor, offsets: Tensor) -> Tensor:
    """Clears the rows beyond the last group, which nothing has written."""
    return rows.masked_fill_(torch.arange(len(rows), device=rows.device)[:, None] >= offsets[-1], 0)


def grouped_matmul(a: Tensor, b: Tensor, offsets: Tensor) -> Tensor:
    return cast(Tensor, (gemmsmith.grouped_matmul if _is_eager(a, b) else _operators.grouped_matmul)(a, b, offsets))


def _einsum_shape(notation: str, a: Tensor, b: Tensor) -> Tensor:
    of_a, of_b, of_d = split_notation(notation)
    sizes = dict(zip(of_a + of_b, (*a.shape, *b.shape)))
    return _empty_result(a, [sizes[letter] for letter in of_d])


def _einsum_backward(ctx: Any, grad: Tensor) -> Gradients:
    _, a, b = ctx.saved_tensors
    of_a, of_b, of_d = split_notation(ctx.words[0])
    return (
        None,
        einsum(f"{of_d},{of_b}->{of_a}", grad, b.conj().resolve_conj()) if ctx.needs_input_grad[1] else None,
        einsum(f"{of_a},{of_d}->{of_b}", a.conj().resolve_conj(), grad) if ctx.needs_input_grad[2] else None,
    )


def einsum(notation: str, a: Tensor, b: Tensor) -> Tensor:
    return cast(Tensor, (gemmsmith.einsum if _is_eager(a, b) else _operators.einsum)(notation, a, b))


def _run_linear(
    x: Any, weight: Any, bias: Tensor | None, offsets: Tensor | None, activation: Any, dtype: Any = None
) -> Any:
    return gemmsmith.linear(x, weight, bias, activation=activation, offsets=offsets, out_dtype=dtype)


def _linear_shape(x: Tensor, weight: Tensor, bias: Any, offsets: Any, activation: str | None) -> Tensor:
    is_gated = activation is not None and activation.endswith("swiglu")
    return _empty_result(x, (*x.shape[:-1], weight.shape[-2] // (2 if is_gated else 1)))


def _linear_backward(ctx: Any, grad: Tensor) -> Gradients:
    if ctx.words:
        raise NotImplementedError("a fused activation has no gradient: call gemmsmith.torch.linear")
    x, weight, bias, offsets, _ = ctx.saved_tensors
    grad, tokens = grad.flatten(0, -2).contiguous() if grad.ndim > 1 else grad[None], x.reshape(-1, x.shape[-1])
    of_x, of_weight, of_bias = ctx.needs_input_grad[:3]

    def summed_with(rows: Tensor) -> Tensor:
        return matmul(grad.T, rows) if offsets is None else grouped_matmul(grad.T, rows, offsets)

    to_x = None
    if of_x:
        to_x = matmul(grad, weight) if offsets is None else _in_groups(grouped_matmul(grad, weight, offsets), offsets)
    return (
        None if to_x is None else to_x.reshape(x.shape),
        summed_with(tokens) if of_weight else None,
        summed_with(grad.new_ones(len(grad), 1))[..., 0].sum_to_size(bias.shape).to(bias.dtype) if of_bias else None,
        None,
        None,
    )


def _clamped_swiglu(x: Tensor) -> Tensor:
    gate = x[..., ::2].clamp(max=7)
    return gate * torch.sigmoid(1.702 * gate) * (x[..., 1::2].clamp(-7, 7) + 1)


def _swiglu(x: Tensor) -> Tensor:
    # Slices would each have a gradient of the whole size, mostly zeros.
    gate, value = x.reshape(*x.shape[:-1], x.shape[-1] // 2, 2).unbind(-1)
    return functional.silu(gate) * value


_UNFUSED: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "gelu": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
    "sigmoid": torch.sigmoid,
    "swiglu": _swiglu,
    "clamped_swiglu": _clamped_swiglu,
}


def _run_quantized(x: list[Tensor], weight: list[Tensor | None], formats: str, *rest: Any) -> Any:
    x_element, x_blocks, element, blocks = (cast(Any, word or None) for word in formats.split(","))
    tokens = Quantized(x[0], x[1], x_element, x_blocks) if x_element else x[0]
    return _run_linear(tokens, Quantized(weight[0], weight[1], element, blocks, *weight[2:]), *rest)


def _quantized_shape(x: list[Tensor], weight: list[Tensor], formats: str, *rest: Any) -> Tensor:
    *terms, dtype = rest
    return _linear_shape(x[0].float(), weight[0], *terms).to(dtype)


def linear(
    x: Tensor | Quantized,
    weight: Tensor | Quantized,
    bias: Tensor | None = None,
    *,
    activation: Activation | None = None,
    offsets: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    """Only quantized weights take a quantized x, or an `out_dtype`."""
    if isinstance(weight, Quantized):
        tokens = [x.data, x.scales] if isinstance(x, Quantized) else [x]
        if _is_eager(tokens[0], bias):
            return cast(Tensor, _run_linear(x, weight, bias, offsets, activation, out_dtype))
        of_x = f"{x.element},{x.blocks or ''}" if isinstance(x, Quantized) else ","
        formats = f"{of_x},{weight.element},{weight.blocks or ''}"
        parts = [weight.data, weight.scales, weight.offsets, weight.order]
        dtype = out_dtype or (torch.bfloat16 if isinstance(x, Quantized) else x.dtype)
        return cast(Tensor, _operators.quantized_linear(tokens, parts, formats, bias, offsets, activation, dtype))
    if isinstance(x, Quantized) or out_dtype is not None:
        raise TypeError("weight must be quantized if x is, or if there is an out_dtype")
    if activation in _UNFUSED and _needs_gradient(x, weight, bias):
        return _UNFUSED[activation](_operators.linear(x, weight, bias, offsets, None))
    run = _run_linear if _is_eager(x, weight, bias) else _operators.linear
    return cast(Tensor, run(x, weight, bias, offsets, activation))


def _run_quantize(x: Tensor, element: Any, blocks: Any) -> tuple[Tensor, Tensor]:
    quantized = gemmsmith.quantize(x, element, blocks)
    return quantized.data, quantized.scales


def _quantize_shape(x: Tensor, element: str, blocks: str) -> tuple[Tensor, Tensor]:
    rows, columns = x.shape
    lines = (rows + 127) // 128 if blocks == "128x128" else rows
    depth, dtype = (32, torch.uint8) if blocks == "mx" else (128, torch.float32)
    data = x.new_empty((rows, columns // 2 if element == "e2m1" else columns), dtype=torch.uint8)
    return data, x.new_empty(((columns + depth - 1) // depth, (lines + 3) // 4 * 4), dtype=dtype).T


def quantize(x: Tensor, element: Element, blocks: Blocks = "1x128") -> Quantized:
    data, scales = (_run_quantize if _is_eager(x) else _operators.quantize)(x, element, blocks)
    return Quantized(data, scales, element, blocks)


_TERMS = "Tensor? bias, Tensor? offsets, str? activation"
_define("matmul", "(Tensor a, Tensor b) -> Tensor", gemmsmith.matmul, _matmul_shape, _matmul_backward)
_define("einsum", "(str notation, Tensor a, Tensor b) -> Tensor", gemmsmith.einsum, _einsum_shape, _einsum_backward)
_define("linear", f"(Tensor x, Tensor weight, {_TERMS}) -> Tensor", _run_linear, _linear_shape, _linear_backward)
_define(
    "grouped_matmul",
    "(Tensor a, Tensor b, Tensor offsets) -> Tensor",
    gemmsmith.grouped_matmul,
    _grouped_shape,
    _grouped_backward,
)
_define(
    "quantized_linear",
    f"(Tensor[] x, Tensor?[] weight, str formats, {_TERMS}, ScalarType dtype) -> Tensor",
    _run_quantized,
    _quantized_shape,
)
_define("quantize", "(Tensor x, str element, str blocks) -> (Tensor, Tensor)", _run_quantize, _quantize_shape)
