#!/usr/bin/env bash
# Checks NumPy's products with the library preloaded, and which of them reach the device.
#   numpy.sh LIBRARY

library=$(realpath "$1")
source "$(dirname "$0")/preload.sh"

# 12 products of 81,400 FLOPs if real, and four times that if complex.
products() {
  LD_PRELOAD=$preload /usr/bin/python3 - <<'PYTHON'
import numpy as np

random = np.random.default_rng(1)
for dtype in (np.float32, np.float64, np.complex64, np.complex128):
    a, b = (random.integers(-4, 5, (2, 80, 80)) + 1j * random.integers(-4, 5, (2, 80, 80)))
    a, b = ((x if np.iscomplexobj(dtype(0)) else x.real).astype(dtype) for x in (a, b))
    for left, right in ((a[:37, :55].copy(), b[:55, :20].copy()), (a[:55, :37].T, b[:55, :20]), (a[:37, :55], b[:20, :55].T)):
        assert np.array_equal(left @ right, (left[:, :, None] * right[None]).sum(axis=1)), dtype
PYTHON
}

# 3 products on NaNs that must not be read. They are for the device alone: OpenBLAS reads A and B when alpha is 0.
unread_operands() {
  LD_PRELOAD=$preload /usr/bin/python3 - <<'PYTHON'
import ctypes
import numpy as np

for alpha, inputs, beta, start, expected in ((1, 2, 0, np.nan, 12), (0, np.nan, 2, 3, 6), (0, np.nan, 0, np.nan, 0)):
    a, c = np.full((3, 3), inputs, np.float64), np.full((3, 3), start, np.float64)
    ctypes.CDLL(None).cblas_dgemm(101, 111, 111, 3, 3, 3, ctypes.c_double(alpha), a.ctypes, 3, a.ctypes, 3,
                                  ctypes.c_double(beta), c.ctypes, 3)
    assert (c == expected).all(), c
PYTHON
}

export GEMMSMITH_DEVICE=emu:gfx942
GEMMSMITH_BLAS_MIN_FLOPS=0 products
expect_calls "all on the device" 12
GEMMSMITH_BLAS_MIN_FLOPS=0 unread_operands
expect_calls "unread operands" 3
GEMMSMITH_BLAS_MIN_FLOPS=1e5 products
expect_calls "small ones on the next BLAS" 6
products
expect_calls "all small by default" 0

GEMMSMITH_DEVICE=hip:99 GEMMSMITH_BLAS_MIN_FLOPS=0 products 2>warning
expect_calls "no device" 0
[[ $(cat warning) == "gemmsmith: not serving a GEMM: there is no hip:99"* ]] || fail "no warning: $(cat warning)"
