"""What differs between the libraries that arrays come from."""

import functools
import sys
from collections.abc import Hashable, Sequence
from types import SimpleNamespace
from typing import Any, Protocol

from gemmsmith import _dlpack
from gemmsmith._native import Layout, Type

Array = Any
"""A tensor of PyTorch, or an array of CuPy or NumPy."""

DTYPE_NAMES = {
    Type.f16: "float16",
    Type.bf16: "bfloat16",
    Type.f32: "float32",
    Type.f64: "float64",
    Type.c32: "complex64",
    Type.c64: "complex128",
    Type.i8: "int8",
    Type.i32: "int32",
    Type.i64: "int64",
    Type.u8: "uint8",
    Type.e4m3: "float8_e4m3fn",
    Type.e5m2: "float8_e5m2",
    Type.e4m3_fnuz: "float8_e4m3fnuz",
    Type.e5m2_fnuz: "float8_e5m2fnuz",
    Type.e8m0: "float8_e8m0fnu",
    Type.e2m1: "float4_e2m1fn_x2",
}


class Framework(Hashable, Protocol):
    dtypes: dict[Type, Any]

    def view(self, array: Array) -> tuple[Layout, int, str | None]:
        """Its layout, address and device. The device is None for the host."""

    def empty(self, shape: Sequence[int], dtype: Any, like: Array) -> tuple[Array, int]:
        """A new array and its address."""

    def integers(self, values: Sequence[int], like: Array) -> Array:
        ...

    def stream(self, like: Array) -> int:
        ...


class _PyTorch:
    """It reads a tensor's own attributes, since exporting one through DLPack takes longer than a launch."""

    def __init__(self, torch: Any) -> None:
        self.dtypes = {kind: getattr(torch, name) for kind, name in DTYPE_NAMES.items() if hasattr(torch, name)}
        self._torch = torch
        self._types = {dtype: kind for kind, dtype in self.dtypes.items()}
        vendor = "hip" if torch.version.hip else "cuda"
        self._devices = [f"{vendor}:{index}" for index in range(torch.cuda.device_count())]

    def view(self, array: Array) -> tuple[Layout, int, str | None]:
        if array.is_conj() or array.is_neg() or not (array.is_cuda or array.is_cpu):
            raise BufferError("it is a lazy view, or on neither a GPU nor the host")
        device = self._devices[array.get_device()] if array.is_cuda else None
        return (self._types[array.dtype], array.shape, array.stride()), array.data_ptr(), device

    def empty(self, shape: Sequence[int], dtype: Any, like: Array) -> tuple[Array, int]:
        array = like.new_empty(shape, dtype=dtype)
        return array, array.data_ptr()

    def integers(self, values: Sequence[int], like: Array) -> Array:
        return like.new_tensor(values, dtype=self._torch.int32)

    def stream(self, like: Array) -> int:
        return int(self._torch._C._cuda_getCurrentRawStream(like.get_device()))


class _NumPy:
    def __init__(self, module: Any) -> None:
        self.dtypes = {kind: getattr(module, name) for kind, name in DTYPE_NAMES.items() if hasattr(module, name)}
        self._module = module

    def view(self, array: Array) -> tuple[Layout, int, str | None]:
        return *_dlpack.read(self._writable(array).__dlpack__()), None

    def empty(self, shape: Sequence[int], dtype: Any, like: Array) -> tuple[Array, int]:
        array = self._module.zeros(shape, dtype)
        return array, self.view(array)[1]

    def integers(self, values: Sequence[int], like: Array) -> Array:
        return self._module.array(values, "int32")

    def stream(self, like: Array) -> int:
        return 0

    def _writable(self, array: Array) -> Array:
        """The same memory. DLPack refuses read-only arrays, though we only read inputs."""
        interface = array.__array_interface__
        alias = SimpleNamespace(__array_interface__=interface | {"data": (interface["data"][0], False)})
        return self._module.asarray(alias)


class _CuPy(_NumPy):
    def view(self, array: Array) -> tuple[Layout, int, str | None]:
        vendor, index = array.__dlpack_device__()
        # We run on the current stream, so there is nothing to wait for.
        (kind, shape, _), pointer = _dlpack.read(array.__dlpack__(stream=-1))
        strides = tuple(stride // array.itemsize for stride in array.strides)  # CuPy exports negative ones wrongly
        return (kind, shape, strides), pointer, f"{_dlpack.DEVICES[vendor]}:{index}"

    def empty(self, shape: Sequence[int], dtype: Any, like: Array) -> tuple[Array, int]:
        with like.device:
            array = self._module.empty(shape, dtype)
        return array, array.data.ptr

    def integers(self, values: Sequence[int], like: Array) -> Array:
        with like.device:
            return super().integers(values, like)

    def stream(self, like: Array) -> int:
        with like.device:
            return int(self._module.cuda.get_current_stream().ptr)


@functools.cache
def _framework_named(name: str) -> Framework:
    module = sys.modules[name]
    return _PyTorch(module) if name == "torch" else _CuPy(module) if name == "cupy" else _NumPy(module)


@functools.cache
def framework_of(kind: type) -> Framework | None:
    """Of a class of arrays. It imports nothing."""
    for name, base in (("torch", "Tensor"), ("cupy", "ndarray"), ("numpy", "ndarray")):
        if name in sys.modules and issubclass(kind, getattr(sys.modules[name], base)):
            return _framework_named(name)
    return None
