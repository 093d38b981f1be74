# pytest, whose decorators have types, is installed only where there is a GPU.
# mypy: allow-untyped-decorators
"""The epilogues that Transformer Engine and Apex ask of cuBLASLt: every output of ours against NVIDIA's."""

import ctypes
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import pytest
from conftest import Served
from test_cublas import COMPUTE_32F, E4M3, F16, F32, call, create

BF16 = 14
M, N, K = 256, 128, 96
TRANS_A, TRANS_B, EPILOGUE, BIAS, AUX, AUX_LD, SCALE_D, AMAX = 3, 4, 7, 8, 11, 12, 20, 21
# Bits of an epilogue's number.
WITH_BIAS, WITH_AUX = 4 | 16 | 256 | 512, 128


@dataclass(frozen=True)
class Case:
    epilogue: int
    trans: str = "TN"
    inputs: int = F16
    c: int = F16
    d: int = F16
    beta: float = 0


CASES = {
    "GELU with aux and a bias": Case(164),
    "GELU with aux and C": Case(160, inputs=BF16, c=BF16, d=BF16, beta=2),
    "dGELU": Case(192, "NN"),
    "dGELU with C": Case(192, "NN", beta=2),
    "dGELU with its bias gradient": Case(208, "NN"),
    "dGELU with C and its bias gradient": Case(208, "NN", beta=2),
    "the bias gradient of A": Case(256, "NT", beta=2),
    "the bias gradient of B": Case(512, "NT", beta=2),
    "the bias gradient of B, in f32": Case(512, "NT", BF16, F32, F32),
    "fp8 with amax and a wider C": Case(1, inputs=E4M3, d=E4M3, beta=2),
    "fp8 with amax and ReLU": Case(2, inputs=E4M3, d=E4M3),
}


@pytest.mark.parametrize("name", CASES)
def test_outputs_are_those_of_cublaslt(served: Served, name: str) -> None:
    import torch

    case = CASES[name]
    types = {F32: torch.float32, F16: torch.float16, BF16: torch.bfloat16, E4M3: torch.float8_e4m3fn}
    nvidia = ctypes.CDLL(f"libcublasLt.so.{str(torch.version.cuda).split('.')[0]}")

    def halves(count: int, kind: int) -> torch.Tensor:
        return (torch.randint(-2, 3, (count,), device="cuda") / 2).to(types[kind])

    def layout(kind: int, rows: int, columns: int, trans: str = "N") -> c_void_p:
        rows, columns = (columns, rows) if trans == "T" else (rows, columns)
        return create(nvidia, "cublasLtMatrixLayoutCreate", kind, c_int64(rows), c_int64(columns), c_int64(rows))

    def address(tensor: torch.Tensor) -> c_void_p:
        return c_void_p(tensor.data_ptr())

    def run(library: ctypes.CDLL) -> dict[str, torch.Tensor]:
        torch.manual_seed(1)
        a, b, c = halves(M * K, case.inputs), halves(K * N, case.inputs), halves(M * N, case.c)
        outputs = {"d": halves(M * N, case.d), "aux": halves(M * N, case.c), "bias": halves(M, case.c)}
        outputs["amax"] = halves(1, F32)
        scale_d, workspace = torch.full((1,), 0.25, device="cuda"), torch.empty(1 << 23, device="cuda")
        attributes: dict[int, Any] = {
            TRANS_A: c_int(case.trans[0] == "T"),
            TRANS_B: c_int(case.trans[1] == "T"),
            EPILOGUE: c_int(case.epilogue),
        }
        # cuBLASLt refuses a pointer that the epilogue does not use.
        if case.epilogue & WITH_BIAS:
            attributes[BIAS] = address(outputs["bias"])
        if case.epilogue & WITH_AUX:
            attributes |= {AUX: address(outputs["aux"]), AUX_LD: c_int64(M)}
        if case.d == E4M3:
            attributes |= {SCALE_D: address(scale_d), AMAX: address(outputs["amax"])}
        descriptor = create(nvidia, "cublasLtMatmulDescCreate", COMPUTE_32F, F32)
        for number, value in attributes.items():
            size = c_size_t(ctypes.sizeof(value))
            call(nvidia, "cublasLtMatmulDescSetAttribute", descriptor, number, byref(value), size)
        arguments = [
            *(create(nvidia, "cublasLtCreate"), descriptor, byref(c_float(0.5))),
            *(address(a), layout(case.inputs, M, K, case.trans[0])),
            *(address(b), layout(case.inputs, K, N, case.trans[1])),
            *(byref(c_float(case.beta)), address(c), layout(case.c, M, N)),
            *(address(outputs["d"]), layout(case.d, M, N)),
            *(None, address(workspace), c_size_t(workspace.nbytes), None),
        ]
        call(library, "cublasLtMatmul", *arguments)
        return {role: tensor.float().cpu() for role, tensor in outputs.items()}

    with served(1):
        theirs, ours = run(nvidia), run(ctypes.CDLL(None))
    # Two roundings of D. A bias gradient adds up N elements of D, which cuBLASLt may take before they are rounded.
    step = 2 * torch.finfo(types[case.c]).eps
    for role, expected in theirs.items():
        slack = step * float(theirs["d"].abs().max()) * (N**0.5 if role == "bias" else 1)
        torch.testing.assert_close(ours[role], expected, rtol=step, atol=slack, msg=lambda text: f"{role}: {text}")
