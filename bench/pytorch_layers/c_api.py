"""As much of Gemmsmith's C API as a GEMM on PyTorch's tensors needs."""

import ctypes
from enum import IntEnum

import torch

Handle = ctypes.c_void_p
TYPES = {torch.bfloat16: 1, torch.float32: 2, torch.int32: 7, torch.float8_e4m3fn: 8}


class Role(IntEnum):
    A = 0
    B = 1
    D = 3
    SCALE_A = 5
    SCALE_B = 6
    GROUPS = 15


class Option(IntEnum):
    ACTIVATION = 0
    GROUPING = 7
    EXPECTED_GROUP_SIZE = 8


WORKSPACE_BYTES = 32 << 20
SWIGLU = 7
DEPTH_GROUPS, COUNTED_GROUPS = 1, 2


class Binding(ctypes.Structure):
    _fields_ = [("uid", ctypes.c_int64), ("pointer", ctypes.c_void_p)]


Tensors = dict[Role, torch.Tensor]


class Gemmsmith:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.gemmsmith_last_error.restype = ctypes.c_char_p
        self.context = self.create("context_create", b"cuda:0", None)
        self.workspace = torch.empty(WORKSPACE_BYTES, dtype=torch.uint8, device="cuda")

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"gemmsmith_{name}")(*arguments):
            raise RuntimeError(self.library.gemmsmith_last_error().decode())

    def create(self, name: str, *arguments: object) -> Handle:
        handle = Handle()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def plan(self, tensors: Tensors, options: dict[Option, int], solution: str | None = None) -> Handle:
        """The tensors are row-major, so their dimensions are given in reverse."""
        operation = self.create("operation_create_gemm")
        for role, tensor in tensors.items():
            sizes, strides = ((ctypes.c_int64 * tensor.dim())(*x[::-1]) for x in (tensor.shape, tensor.stride()))
            rank = ctypes.c_size_t(tensor.dim())
            described = self.create("tensor_create", TYPES[tensor.dtype], rank, sizes, strides, ctypes.c_int64(0))
            self.call("operation_set_tensor", operation, role.value, ctypes.c_int64(role), described, 0)
        for option, value in options.items():
            self.call("operation_set_option", operation, option.value, ctypes.c_int64(value))
        self.call("operation_force_solution", operation, solution.encode() if solution else None)
        return self.create("plan_create", self.context, operation)

    def candidates(self, plan: Handle) -> list[str]:
        """The selected one comes first."""
        count, name = ctypes.c_size_t(), ctypes.c_char_p()
        self.call("plan_candidate_count", plan, ctypes.byref(count))
        names = []
        for index in range(count.value):
            self.call("plan_candidate", plan, ctypes.c_size_t(index), ctypes.byref(name), None, None)
            names.append((name.value or b"").decode())
        return names

    def execute(self, plan: Handle, tensors: Tensors) -> None:
        bindings = (Binding * len(tensors))(*(Binding(role, tensor.data_ptr()) for role, tensor in tensors.items()))
        stream = Handle(torch.cuda.current_stream().cuda_stream)
        workspace = Handle(self.workspace.data_ptr()), ctypes.c_size_t(WORKSPACE_BYTES)
        self.call("plan_execute", plan, bindings, ctypes.c_size_t(len(tensors)), *workspace, stream)
