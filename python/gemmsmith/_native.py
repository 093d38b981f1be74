"""The C API. gemmsmith.h says what each call does."""

import ctypes
import functools
import struct
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

PREFIX = Path(__file__).with_name("native")
"""An installed tree, with bin/ and lib/."""

_library = ctypes.CDLL(str(PREFIX / "lib" / "libgemmsmith.so"))
for _name in ("version", "last_error", "context_architecture"):
    getattr(_library, f"gemmsmith_{_name}").restype = c_char_p
_library.gemmsmith_plan_workspace_bytes.restype = c_size_t
_execute = _library.gemmsmith_plan_execute
_execute.argtypes = [c_void_p, c_char_p, c_size_t, c_void_p, c_size_t, c_void_p]

__version__: str = _library.gemmsmith_version().decode()

Type = IntEnum(
    "Type", "f16 bf16 f32 f64 c32 c64 i8 i32 e4m3 e5m2 e4m3_fnuz e5m2_fnuz xf32 u8 i64 e8m0 i4 e2m1", start=0
)
FOUR_BITS = (Type.i4, Type.e2m1)
BYTES = {Type.f16: 2, Type.bf16: 2, Type.f32: 4, Type.i32: 4, Type.f64: 8, Type.c32: 8, Type.i64: 8, Type.c64: 16}
"""Other types take one byte in an array."""


class Role(IntEnum):
    A = 0
    B = 1
    D = 3
    bias = 4
    scale_a = 5
    scale_b = 6
    scale_d = 7
    groups = 15
    zero_a = 16


class Option(IntEnum):
    activation = 0
    grouping = 7
    blocks_a = 9
    blocks_b = 10
    blocks_d = 11
    packing = 12


ACTIVATIONS = {None: 0, "relu": 1, "gelu": 2, "silu": 3, "sigmoid": 4, "swiglu": 7, "clamped_swiglu": 8}
BLOCKS = {None: 0, "1x32": 1, "1x64": 2, "1x128": 3, "1x256": 4, "128x128": 5, "mx": 6}
PACKINGS = {"gptq": 1, "gptq_v2": 2, "awq": 3, "compressed-tensors": 4}
DEPTH_GROUPS = 1

Layout = tuple[Type, Sequence[int], Sequence[int]]
"""The type, shape and strides of an array. Strides count elements."""


class Tensor(NamedTuple):
    """What a role is given, and the argument that it comes from."""

    argument: str
    layout: Layout


@dataclass(frozen=True)
class Operation:
    kind: str  # as in gemmsmith_operation_create_KIND
    tensors: Mapping[Role, Tensor]
    options: Mapping[Option, int] = field(default_factory=dict)
    notation: str = ""


def _raise(status: int, note: str = "") -> None:
    invalid, unsupported, memory = 1, 2, 6
    kind = ValueError if status in (invalid, unsupported) else MemoryError if status == memory else RuntimeError
    raise kind(_library.gemmsmith_last_error().decode() + note)


def _call(name: str, *arguments: object, note: str = "") -> None:
    if status := getattr(_library, f"gemmsmith_{name}")(*arguments):
        _raise(status, note)


def _create(name: str, *arguments: object, note: str = "") -> c_void_p:
    handle = c_void_p()
    _call(name, ctypes.byref(handle), *arguments, note=note)
    return handle


class Context:
    """A device. None stands for GEMMSMITH_DEVICE, or else the first GPU."""

    def __init__(self, device: str | None) -> None:
        self.handle = _create("context_create", device and device.encode(), None)
        self.architecture: str = _library.gemmsmith_context_architecture(self.handle).decode()

    def allocate(self, size: int) -> int:
        pointer = c_void_p()
        _call("allocate", self.handle, c_size_t(size), ctypes.byref(pointer))
        return pointer.value or 0

    def free(self, pointer: int) -> None:
        _library.gemmsmith_free(self.handle, c_void_p(pointer))

    def upload(self, to: int, source: int, size: int) -> None:
        _call("upload", self.handle, c_void_p(to), c_void_p(source), c_size_t(size), None)

    def download(self, to: int, source: int, size: int) -> None:
        _call("download", self.handle, c_void_p(to), c_void_p(source), c_size_t(size), None)


context_of = functools.cache(Context)


def _set_tensor(operation: c_void_p, role: Role, uid: int, layout: Layout) -> int:
    """Returns how many bytes before its first element it must be bound, which only negative strides need."""
    kind, shape, strides = layout
    offset = 0 if 0 in shape else -sum(min((size - 1) * stride, 0) for size, stride in zip(shape, strides))
    sizes, steps = ((c_int64 * len(shape))(*values) for values in (shape, strides))
    tensor = _create("tensor_create", c_int(kind), c_size_t(len(shape)), sizes, steps, c_int64(offset))
    try:
        _call("operation_set_tensor", operation, c_int(role), c_int64(uid), tensor, 0)
    finally:
        _library.gemmsmith_tensor_destroy(tensor)
    return offset // 2 if kind in FOUR_BITS else offset * BYTES.get(kind, 1)


class Plan:
    """It is never destroyed, since a captured graph may still launch its kernels."""

    def __init__(self, context: Context, operation: Operation, arguments: Sequence[str]) -> None:
        """Executions bring a pointer for each of `arguments`."""
        self._legend = f" ({', '.join(f'{role.name} is {name}' for role, (name, _) in operation.tensors.items())})"
        self._bindings = struct.Struct("qQ" * len(arguments))
        self._words = [word for uid in range(len(arguments)) for word in (uid, 0)]
        self._leads: dict[int, int] = {}
        notation = [operation.notation.encode()] if operation.notation else []
        handle = _create(f"operation_create_{operation.kind}", *notation)
        try:
            for role, (argument, layout) in operation.tensors.items():
                uid = arguments.index(argument)
                if lead := _set_tensor(handle, role, uid, layout):
                    self._leads[uid] = lead
            for option, value in operation.options.items():
                _call("operation_set_option", handle, c_int(option), c_int64(value))
            self._handle = _create("plan_create", context.handle, handle, note=self._legend)
        finally:
            _library.gemmsmith_operation_destroy(handle)
        self.workspace_bytes: int = _library.gemmsmith_plan_workspace_bytes(self._handle)

    def execute(self, pointers: Sequence[int], workspace: int, stream: int) -> None:
        words = self._words.copy()
        words[1::2] = pointers
        for uid, lead in self._leads.items():
            words[2 * uid + 1] -= lead
        bindings = self._bindings.pack(*words)
        if status := _execute(self._handle, bindings, len(pointers), workspace, self.workspace_bytes, stream):
            _raise(status, self._legend)
