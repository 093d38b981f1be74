"""Other views of the same memory."""

import math
from collections.abc import Sequence

from gemmsmith._native import BYTES, FOUR_BITS, Layout, Type


def row_major(kind: Type, shape: Sequence[int]) -> Layout:
    return kind, tuple(shape), tuple(math.prod(shape[inner:]) for inner in range(1, len(shape) + 1))


def permuted(layout: Layout, axes: Sequence[int | None]) -> Layout:
    """None makes an axis of size 1."""
    kind, shape, strides = layout
    sizes, steps = (tuple(1 if axis is None else values[axis] for axis in axes) for values in (shape, strides))
    return kind, sizes, steps


def reverse(layout: Layout) -> Layout:
    """The C API has a matrix's rows first and its batch last, so this is the transpose of a row-major batch."""
    kind, shape, strides = layout
    return kind, shape[::-1], strides[::-1]


def batch_last(layout: Layout) -> Layout:
    return permuted(layout, (1, 2, 0)) if len(layout[1]) == 3 else layout


def reinterpreted(layout: Layout, kind: Type, argument: str) -> Layout:
    """Takes bytes as elements of another type. Those of 4 bits pair up along the last axis."""
    stored, shape, strides = layout
    if stored in BYTES or stored not in (kind, Type.u8):
        raise TypeError(f"{argument} holds {stored.name}, but must hold {kind.name} or its bytes")
    if kind not in FOUR_BITS:
        return kind, shape, strides
    if not shape or (shape[-1] > 1 and strides[-1] != 1):
        raise ValueError(f"{argument} must be contiguous along its last axis")
    return kind, (*shape[:-1], 2 * shape[-1]), (*(2 * stride for stride in strides[:-1]), 1)


def byte_span(layout: Layout) -> tuple[int, int]:
    """Where the array's memory starts, counted from its first element, and how long it is."""
    kind, shape, strides = layout
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides)]
    size = 0 if 0 in shape else BYTES.get(kind, 1)
    return size * sum(min(reach, 0) for reach in reaches), size * (sum(map(abs, reaches)) + 1)
