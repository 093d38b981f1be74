# pytest, whose decorators have types, is installed only where there is a GPU.
# mypy: allow-untyped-decorators
"""CuPy's products against NumPy's in double precision. CuPy gives cuBLAS no workspace, so we bring our own."""

import cupy
import numpy
import pytest
from conftest import Served


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("shapes", [((130, 260), (260, 70)), ((8, 20000), (20000, 16)), ((6, 33, 64), (6, 64, 48))])
def test_matmul(served: Served, dtype: str, shapes: tuple[tuple[int, ...], ...]) -> None:
    generator = numpy.random.default_rng(1)
    imaginary = 1j if "complex" in dtype else 0
    a, b = ((generator.normal(size=shape) + imaginary * generator.normal(size=shape)).astype(dtype) for shape in shapes)
    with served(1), cupy.cuda.Stream():
        result = (cupy.asarray(a) @ cupy.asarray(b)).get()
    a, b = a.astype("complex128"), b.astype("complex128")
    sum_error = 2.0**-48 if dtype in ("float64", "complex128") else 2.0**-20
    assert (abs(result - a @ b) <= numpy.finfo(dtype).eps * abs(a @ b) + sum_error * (abs(a) @ abs(b))).all()
