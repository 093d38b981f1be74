# pytest, whose decorators have types, is installed only where there is a GPU.
# mypy: allow-untyped-decorators
"""What PyTorch never asks of cuBLAS. A function of the process is ours, and one from a library's handle is NVIDIA's."""

import ctypes
import subprocess
import sys
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import pytest
from conftest import Served

F32, F16, E4M3, COMPUTE_32F = 0, 2, 28, 68
SIDE = 64


def call(library: ctypes.CDLL, name: str, *arguments: Any) -> None:
    assert library[name](*arguments) == 0, name


def create(library: ctypes.CDLL, name: str, *arguments: Any) -> c_void_p:
    handle = c_void_p()
    call(library, name, byref(handle), *arguments)
    return handle


# Each case has the inputs' type, the outputs' type, the matrices in row order, and attributes of the descriptor.
LT_CASES: dict[str, tuple[int, int, str, dict[int, Any]]] = {
    "all in row order": (F16, F16, "abd", {}),
    "A in row order": (F32, F32, "a", {}),
    "scalars on the device": (F16, F32, "", {2: 1}),
    "C, a bias and ReLU": (F16, F16, "", {7: 6, 8: "bias"}),
    "scales and a bias": (E4M3, F16, "", {3: 1, 17: "vector", 18: "scalar", 7: 4, 8: "bias"}),
    "vectors of scales": (E4M3, F16, "", {3: 1, 17: "vector", 18: "vector", 31: 3, 32: 3}),
}


@pytest.mark.parametrize("case", LT_CASES)
def test_attributes_mean_what_they_do_in_cublaslt(served: Served, case: str) -> None:
    import torch

    source, target, row_ordered, attributes = LT_CASES[case]
    types = {F32: torch.float32, F16: torch.float16, E4M3: torch.float8_e4m3fn}
    shapes = {"a": (96, SIDE) if attributes.get(3) else (SIDE, 96), "b": (96, 48), "d": (SIDE, 48)}

    def small_integers(count: int, kind: int) -> torch.Tensor:
        return torch.randint(-2, 3, (count,), device="cuda").to(types[kind])

    a, b, c = small_integers(SIDE * 96, source), small_integers(96 * 48, source), small_integers(SIDE * 48, target)
    vectors = {"bias": small_integers(SIDE, target), "vector": small_integers(SIDE, F32) + 3}
    vectors["scalar"] = torch.full((4,), 0.5, device="cuda")
    nvidia = ctypes.CDLL(f"libcublasLt.so.{str(torch.version.cuda).split('.')[0]}")
    descriptor = create(nvidia, "cublasLtMatmulDescCreate", COMPUTE_32F, F32)
    for number, setting in attributes.items():
        value = c_int(setting) if isinstance(setting, int) else c_void_p(vectors[setting].data_ptr())
        call(nvidia, "cublasLtMatmulDescSetAttribute", descriptor, number, byref(value), c_size_t(ctypes.sizeof(value)))
    layouts = {}
    for name, (rows, columns) in shapes.items():
        sizes = map(c_int64, (rows, columns, columns if name in row_ordered else rows))
        layouts[name] = create(nvidia, "cublasLtMatrixLayoutCreate", target if name == "d" else source, *sizes)
        call(nvidia, "cublasLtMatrixLayoutSetAttribute", layouts[name], 1, byref(c_int(name in row_ordered)), 4)
    mode = attributes.get(2, 0)
    alpha = c_void_p(vectors["vector"].data_ptr()) if mode else byref(c_float(0.5))
    beta = c_void_p(vectors["scalar"].data_ptr()) if mode == 1 else byref(c_float(2))

    results = []
    with served(1):
        for library in (nvidia, ctypes.CDLL(None)):
            results.append(torch.full_like(c, torch.nan))
            pa, pb, pc, pd = (c_void_p(tensor.data_ptr()) for tensor in (a, b, c, results[-1]))
            head = create(nvidia, "cublasLtCreate"), descriptor, alpha, pa, layouts["a"], pb, layouts["b"], beta
            call(library, "cublasLtMatmul", *head, pc, layouts["d"], pd, layouts["d"], None, None, c_size_t(0), None)
    assert torch.equal(*results)


def multiply_across_resets() -> None:
    """Each round splits a long sum, which needs our own scratch memory as well as our kernels."""
    driver, ours = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(None)
    runtime, cublas = ctypes.CDLL("libcudart.so.13"), ctypes.CDLL("libcublas.so.13")
    depth = 1 << 18

    def multiply() -> None:
        handle = create(cublas, "cublasCreate_v2")
        ones, result = (create(runtime, "cudaMalloc", c_size_t(4 * depth)) for _ in range(2))
        call(driver, "cuMemsetD32_v2", ones, 0x3F800000, c_size_t(depth))
        one, zero, total = c_float(1), c_float(0), c_float(0)
        call(
            ours,
            "cublasSgemm_v2",
            handle,
            1,
            0,
            1,
            1,
            depth,
            byref(one),
            ones,
            depth,
            ones,
            depth,
            byref(zero),
            result,
            1,
        )
        call(driver, "cuMemcpyDtoH_v2", byref(total), result, c_size_t(4))
        call(cublas, "cublasDestroy_v2", handle)
        assert total.value == depth

    multiply()
    call(runtime, "cudaDeviceReset")
    multiply()
    for _ in range(2):
        context = create(driver, "cuCtxCreate_v2", 0, 0)
        multiply()
        call(driver, "cuCtxDestroy_v2", context)


def test_resets_and_contexts_of_the_programs_own(served: Served) -> None:
    with served(4):
        subprocess.run([sys.executable, __file__], check=True)


if __name__ == "__main__":
    multiply_across_resets()
