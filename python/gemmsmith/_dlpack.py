"""Reads an array's DLPack capsule."""

import ctypes
from typing import Any

from gemmsmith._layouts import row_major
from gemmsmith._native import Layout, Type

_TYPES = {
    (0, 8): Type.i8,
    (0, 32): Type.i32,
    (0, 64): Type.i64,
    (1, 8): Type.u8,
    (2, 16): Type.f16,
    (2, 32): Type.f32,
    (2, 64): Type.f64,
    (4, 16): Type.bf16,
    (5, 64): Type.c32,
    (5, 128): Type.c64,
}
"""By DLPack's code and bits."""

DEVICES = {2: "cuda", 10: "hip", 13: "cuda"}
"""By DLPack's device type. The last is managed memory."""


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


_open = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def read(capsule: Any) -> tuple[Layout, int]:
    """Also gives the first element's address, which lasts as long as the array. Raises KeyError for an unknown type."""
    tensor = _open(capsule, b"dltensor").contents
    kind = _TYPES[tensor.code, tensor.bits]
    shape = tuple(tensor.shape[: tensor.rank])
    layout = (kind, shape, tuple(tensor.strides[: tensor.rank])) if tensor.strides else row_major(kind, shape)
    return layout, (tensor.data or 0) + tensor.byte_offset
