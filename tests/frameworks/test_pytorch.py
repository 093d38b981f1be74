# pytest, whose decorators have types, is installed only where there is a GPU.
# mypy: allow-untyped-decorators
"""PyTorch's products against references that the CPU computes in double precision."""

import threading
from collections.abc import Iterator

import pytest
import torch
from conftest import Served
from torch import Tensor
from torch.nn import functional

HALVES = [torch.float16, torch.bfloat16]
FLOATS = [*HALVES, torch.float32]
ALL_TYPES = [*FLOATS, torch.float64, torch.complex64, torch.complex128]
SHAPES = [(256, 384, 512), (1, 1024, 2048), (129, 67, 203), (16, 24, 8192)]  # rows, columns, depth
# The error allowed in a sum, as a share of the sum of its terms' magnitudes.
SUM_ERROR = {torch.float64: 2.0**-49, torch.complex128: 2.0**-48}
F32_SUM_ERROR = 2.0**-20
FP8_SUM_ERROR = 2.0**-12  # Hopper's instructions keep 13 bits
TF32_SUM_ERROR = 2.0**-10


@pytest.fixture(autouse=True)
def seeded() -> Iterator[None]:
    torch.manual_seed(1)
    yield
    torch.cuda.synchronize()


def random(dtype: torch.dtype, *shape: int, transposed: bool = False) -> Tensor:
    if transposed:
        return random(dtype, *shape[:-2], shape[-1], shape[-2]).mT
    return torch.randn(shape, device="cuda", dtype=dtype if dtype.is_complex else torch.float64).to(dtype)


def wide(tensor: Tensor) -> Tensor:
    return tensor.detach().cpu().to(torch.complex128 if tensor.is_complex() else torch.float64)


def magnitude(a: Tensor, b: Tensor) -> Tensor:
    return wide(a).abs() @ wide(b).abs()


def check(result: Tensor, reference: Tensor, terms: Tensor, sum_error: float = 0) -> None:
    info = torch.finfo(result.dtype)
    sum_error = sum_error or SUM_ERROR.get(result.dtype, F32_SUM_ERROR)
    bound = info.eps * (reference.abs() + info.tiny) + sum_error * terms
    assert ((wide(result) - reference).abs() <= bound).all()


def check_product(result: Tensor, a: Tensor, b: Tensor, sum_error: float = 0) -> None:
    check(result, wide(a) @ wide(b), magnitude(a, b), sum_error)


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_mm(served: Served, dtype: torch.dtype, shape: tuple[int, int, int]) -> None:
    m, n, k = shape
    for layout in range(4):
        a, b = random(dtype, m, k, transposed=layout % 2 == 1), random(dtype, k, n, transposed=layout >= 2)
        with served(1):
            check_product(torch.mm(a, b), a, b)


def test_conjugates(served: Served) -> None:
    a, b = random(torch.complex64, 40, 50).mH, random(torch.complex64, 60, 40).mH
    with served(1):
        check_product(a @ b, a, b)


@pytest.mark.parametrize("dtype", HALVES)
def test_mm_into_f32(served: Served, dtype: torch.dtype) -> None:
    a, b = random(dtype, 200, 264), random(dtype, 264, 136)
    with served(1):
        check_product(torch.mm(a, b, out_dtype=torch.float32), a, b)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_bmm_and_baddbmm(served: Served, dtype: torch.dtype) -> None:
    a, b, c = random(dtype, 5, 72, 96), random(dtype, 5, 96, 40, transposed=True), random(dtype, 5, 72, 40)
    with served(2):
        check_product(torch.bmm(a, b), a, b)
        result = torch.baddbmm(c, a, b, alpha=0.5, beta=2)
    check(result, 2 * wide(c) + wide(a) @ wide(b) / 2, magnitude(a, b) + 2 * wide(c).abs())


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_addmm(served: Served, dtype: torch.dtype, shape: tuple[int, int, int]) -> None:
    m, n, k = shape
    a, b, c = random(dtype, m, k), random(dtype, k, n), random(dtype, m, n)
    with served(1):
        result = torch.addmm(c, a, b, alpha=-2, beta=0.5)
    check(result, wide(c) / 2 - 2 * wide(a) @ wide(b), 2 * magnitude(a, b) + wide(c).abs())


@pytest.mark.parametrize("dtype", [*FLOATS, torch.float64])
@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape[0] > 1])
@pytest.mark.parametrize("activation", ["none", "relu", "gelu"])
def test_linear_and_activations(
    served: Served, dtype: torch.dtype, shape: tuple[int, int, int], activation: str
) -> None:
    m, n, k = shape
    x, weight, bias = random(dtype, m, k), random(dtype, n, k) / k**0.5, random(dtype, n)
    reference = wide(x) @ wide(weight).T + wide(bias)
    if dtype == torch.float64 and activation == "gelu":
        pytest.skip("cuBLASLt's own GELU has only single precision")
    with served(0 if dtype == torch.float64 else 1):  # our f64 kernels have no bias
        if activation == "none":
            result = functional.linear(x, weight, bias)
        else:
            result = torch._addmm_activation(bias, x, weight.T, use_gelu=activation == "gelu")
            reference = reference.relu() if activation == "relu" else functional.gelu(reference, approximate="tanh")
    check(result, reference, magnitude(x, weight.T) + wide(bias).abs())


@pytest.mark.parametrize("output", FLOATS)
@pytest.mark.parametrize("left", [torch.float8_e4m3fn, torch.float8_e5m2])
@pytest.mark.parametrize("fast", [False, True])
def test_scaled_mm(served: Served, output: torch.dtype, left: torch.dtype, fast: bool) -> None:
    a, b = random(left, 144, 512), random(torch.float8_e4m3fn, 512, 272, transposed=True)
    scale_a, scale_b = torch.tensor(0.5, device="cuda"), torch.tensor(0.125, device="cuda")
    bias = random(output, 272) if output in HALVES else None
    with served(1):
        result = torch._scaled_mm(a, b, scale_a, scale_b, bias=bias, out_dtype=output, use_fast_accum=fast)
    reference = wide(a) @ wide(b) / 16 + (0 if bias is None else wide(bias))
    check(result, reference, magnitude(a, b) / 16, FP8_SUM_ERROR)


def test_scaled_mm_by_rows(served: Served) -> None:
    a, b = random(torch.float8_e4m3fn, 144, 512), random(torch.float8_e4m3fn, 512, 272, transposed=True)
    scale_a, scale_b = torch.rand(144, 1, device="cuda"), torch.rand(1, 272, device="cuda")
    with served(1):
        result = torch._scaled_mm(a, b, scale_a, scale_b, out_dtype=torch.bfloat16)
    check_product(result, wide(a) * wide(scale_a), wide(b) * wide(scale_b), FP8_SUM_ERROR)


def test_scaled_mm_into_fp8(served: Served) -> None:
    a, b = random(torch.float8_e4m3fn, 144, 512), random(torch.float8_e4m3fn, 512, 272, transposed=True)
    one = torch.tensor(1.0, device="cuda")
    with served(1):
        check_product(torch._scaled_mm(a, b, one, one, out_dtype=torch.float8_e4m3fn), a, b, FP8_SUM_ERROR)


@pytest.mark.parametrize("transposed", [False, True])
def test_int_mm(served: Served, transposed: bool) -> None:
    a = torch.randint(-128, 128, (136, 520), dtype=torch.int8, device="cuda")
    b = torch.randint(-128, 128, (264, 520), dtype=torch.int8, device="cuda").T
    with served(1):
        result = torch._int_mm(a, b if transposed else b.contiguous())
    assert torch.equal(wide(result), wide(a) @ wide(b))


def test_tf32_only_when_allowed(served: Served) -> None:
    a, b = random(torch.float32, 256, 512), random(torch.float32, 512, 384, transposed=True)
    torch.set_float32_matmul_precision("high")
    try:
        with served(1) as lines:
            check_product(a @ b, a, b, TF32_SUM_ERROR)
        assert "types=xf32" in lines[0]
    finally:
        torch.set_float32_matmul_precision("highest")
    with served(1):
        check_product(a @ b, a, b)


def test_k_is_not_split_when_that_is_forbidden(served: Served) -> None:
    x, weight, bias = (random(torch.bfloat16, *shape) for shape in [(64, 16384), (64, 16384), (64,)])
    with served(1) as lines:
        functional.linear(x, weight, bias)
    assert "split_k" in lines[0]
    torch.backends.cuda.preferred_blas_library("cublaslt")
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = (False, False)
    try:
        with served(2) as lines:
            many, few = functional.linear(x, weight, bias), functional.linear(x[:2], weight, bias)
    finally:
        torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = True
        torch.backends.cuda.preferred_blas_library("cublas")
    assert not any("split_k" in line for line in lines)
    assert torch.equal(many[:2], few)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.float64])
def test_autograd(served: Served, dtype: torch.dtype) -> None:
    x, weight = random(dtype, 192, 320).requires_grad_(), random(dtype, 257, 320).requires_grad_()
    gradient = random(dtype, 192, 257)
    with served(3):
        functional.linear(x, weight).backward(gradient)
    assert x.grad is not None and weight.grad is not None
    check_product(x.grad, gradient, weight)
    check_product(weight.grad, gradient.T, x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64])
def test_solvers_that_call_cublas_themselves(dtype: torch.dtype) -> None:
    a = random(dtype, 1500, 1500)
    q, r = torch.linalg.qr(a)
    permutation, lower, upper = torch.linalg.lu(a)
    for left, right in ((q, r), (lower, upper)):
        rebuilt = wide(left) @ wide(right)
        original = wide(a) if left is q else wide(permutation).T @ wide(a)
        assert (rebuilt - original).norm() <= 1500 * torch.finfo(dtype).eps * original.norm()


def test_threads_with_their_own_streams(served: Served) -> None:
    pairs = [(random(torch.bfloat16, 48, 16385), random(torch.bfloat16, 16385, 40)) for _ in range(4)]
    results: list[list[Tensor]] = [[] for _ in pairs]
    torch.cuda.synchronize()

    def work(index: int) -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            results[index] = [torch.mm(*pairs[index]) for _ in range(50)]

    threads = [threading.Thread(target=work, args=(index,)) for index in range(len(pairs))]
    with served(200):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    torch.cuda.synchronize()
    for (a, b), products in zip(pairs, results):
        check_product(products[0], a, b)
        assert all(torch.equal(product, products[0]) for product in products)


def test_graphs_may_capture_a_kernels_first_use(served: Served) -> None:
    x, weight, bias = (random(torch.float16, *shape) for shape in [(1800, 1001), (3000, 1001), (3000,)])
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        functional.linear(x[:8, :8], weight[:8, :8], bias[:8])  # cuBLAS must make its handle outside the capture
    with served(2), torch.cuda.graph(graph, stream=stream):
        product, biased = x @ weight.T, functional.linear(x, weight, bias)
    for _ in range(2):
        x.normal_()
        graph.replay()
        check_product(product, x, weight.T)
        check(biased, wide(x) @ wide(weight).T + wide(bias), magnitude(x, weight.T))


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compile(served: Served, mode: str) -> None:
    compiled = torch.compile(lambda a, b: (a @ b).relu(), mode=mode)
    b = random(torch.bfloat16, 512, 384)
    with served(1):
        compiled(random(torch.bfloat16, 256, 512), b)
    for _ in range(3):
        a = random(torch.bfloat16, 256, 512)
        check(compiled(a, b), (wide(a) @ wide(b)).relu(), magnitude(a, b))
