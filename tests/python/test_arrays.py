"""The package on NumPy's arrays, and on CuPy's where there is a GPU."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gemmsmith

RANDOM = np.random.default_rng(1)


def whole(*shape, dtype="float32"):
    return RANDOM.integers(-3, 4, shape).astype(dtype)


@pytest.fixture(params=["numpy", *(["cupy"] if importlib.util.find_spec("cupy") else [])])
def xp(request):
    return importlib.import_module(request.param)


def expect(found, wanted):
    assert found.shape == wanted.shape
    assert found.tolist() == wanted.tolist()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize(
    "shapes",
    [
        ((5, 7), (7, 3)),
        ((7,), (7, 3)),
        ((2, 5, 7), (7,)),
        ((7,), (7,)),
        ((7,), (2, 7, 3)),
        ((4, 1, 5, 7), (2, 7, 3)),
        ((5, 0), (0, 3)),
        ((0, 7), (7, 3)),
    ],
)
def test_matmul_follows_numpy(xp, shapes, dtype):
    a, b = (whole(*shape, dtype=dtype) for shape in shapes)
    result = gemmsmith.matmul(xp.asarray(a), xp.asarray(b))
    assert result.dtype == dtype
    expect(result, np.asarray(a @ b))


def test_views_are_read_as_they_lie(xp):
    a, b = whole(12, 10), whole(10, 12)
    for view in (lambda x: x[::-1, ::-1], lambda x: x[1:9:2, 2:6], lambda x: x[:6, :6].T):
        left, right = view(xp.asarray(a)), view(xp.asarray(b.T.copy())).T
        expect(gemmsmith.matmul(left, right), view(a) @ view(b.T).T)


def test_read_only_and_broadcast_arrays():
    a, b = np.broadcast_to(whole(6), (4, 6)), whole(6, 3)
    b.flags.writeable = False
    expect(gemmsmith.matmul(a, b), a @ b)


def test_integers_widen_and_the_result_may_have_another_type(xp):
    a, b = np.full((3, 40), 100, "int8"), np.full((40, 2), -100, "int8")
    assert gemmsmith.matmul(xp.asarray(a), xp.asarray(b)).tolist() == [[-400_000] * 2] * 3
    assert gemmsmith.matmul(xp.asarray(a), xp.asarray(b), out_dtype=np.float32).dtype == "float32"


def test_a_bias_runs_along_the_last_axis(xp):
    x, weight, bias = whole(2, 3, 8), whole(6, 8), whole(6)
    result = gemmsmith.linear(*map(xp.asarray, (x, weight, bias)), activation="relu")
    expect(result, np.maximum(x @ weight.T + bias, 0))


def test_groups_share_out_rows_or_depth(xp):
    a, b, c = whole(16, 8, dtype="float16"), whole(3, 8, 24, dtype="float16"), whole(16, 8, dtype="float16")
    ends, parts = xp.asarray([7, 7, 16], "int32"), [slice(0, 7), slice(7, 7), slice(7, 16)]
    by_rows = np.concatenate([a[part] @ matrix for part, matrix in zip(parts, b)])
    expect(gemmsmith.grouped_matmul(xp.asarray(a), xp.asarray(b), ends), by_rows)
    expect(gemmsmith.grouped_matmul(xp.asarray(a).T, xp.asarray(c), ends), np.stack([a[p].T @ c[p] for p in parts]))


@pytest.mark.parametrize("notation", ["bik,bjk->jbi", "bik, bjk", "bik,bjk->ij"])
def test_einsum_follows_numpy(xp, notation):
    a, b = whole(2, 3, 5), whole(2, 4, 5)
    expect(gemmsmith.einsum(notation, xp.asarray(a), xp.asarray(b)), np.einsum(notation, a, b))


def test_quantized_operands_give_nearly_the_product(xp):
    x, weight = RANDOM.standard_normal((5, 264), "float32"), RANDOM.standard_normal((136, 264), "float32")
    quantized = gemmsmith.quantize(xp.asarray(x)), gemmsmith.quantize(xp.asarray(weight), blocks="128x128")
    error = np.array(gemmsmith.linear(*quantized, out_dtype="float32").tolist()) - x @ weight.T
    assert 0 < np.linalg.norm(error) < 0.05 * np.linalg.norm(x @ weight.T)


def test_mxfp4_holds_small_whole_numbers_exactly(xp):
    x, weight = whole(3, 64, dtype="float16"), whole(10, 64, dtype="float16")
    expect(gemmsmith.linear(xp.asarray(x), gemmsmith.quantize(xp.asarray(weight), "e2m1", "mx")), x @ weight.T)


def test_int8_has_a_scale_for_each_row(xp):
    x, weight, of_x, of_weight = whole(5, 32, dtype="int8"), whole(6, 32, dtype="int8"), whole(5), whole(6)
    operands = (gemmsmith.Quantized(xp.asarray(d), xp.asarray(s), "i8") for d, s in ((x, of_x), (weight, of_weight)))
    expect(gemmsmith.linear(*operands, out_dtype="float32"), (x * of_x[:, None]) @ (weight * of_weight[:, None]).T)


MATRIX = whole(4, 4)


@pytest.mark.parametrize(
    "error, text, call",
    [
        (TypeError, "b is a list", lambda: gemmsmith.matmul(MATRIX, [[1]])),
        (TypeError, "b holds f64, but a holds f32", lambda: gemmsmith.matmul(MATRIX, np.eye(4))),
        (TypeError, "a, which holds bool", lambda: gemmsmith.matmul(MATRIX > 0, MATRIX)),
        (TypeError, "b, which holds >f4", lambda: gemmsmith.matmul(MATRIX, MATRIX.astype(">f4"))),
        (TypeError, "out_dtype is uint16", lambda: gemmsmith.matmul(MATRIX, MATRIX, out_dtype="uint16")),
        (ValueError, "a of shape (4, 4) and b of shape (3, 4)", lambda: gemmsmith.matmul(MATRIX, MATRIX[:3])),
        (ValueError, "do not broadcast", lambda: gemmsmith.matmul(whole(2, 4, 4), whole(3, 4, 4))),
        (ValueError, "bias has shape (3,), but must have (4,)", lambda: gemmsmith.linear(MATRIX, MATRIX, whole(3))),
        (ValueError, "activation is 'tanh'", lambda: gemmsmith.linear(MATRIX, MATRIX, activation="tanh")),
        (ValueError, "notation is 'i...,i'", lambda: gemmsmith.einsum("i...,i", MATRIX, MATRIX)),
        (ValueError, "b gives j the size 3", lambda: gemmsmith.einsum("ij,jk", MATRIX, MATRIX[:3])),
        (ValueError, "groups is offsets", lambda: gemmsmith.grouped_matmul(MATRIX, MATRIX, np.array([4]))),
        (ValueError, "x has shape (4,), but must be a matrix", lambda: gemmsmith.quantize(MATRIX[0])),
    ],
)
def test_an_error_names_the_argument(error, text, call):
    with pytest.raises(error, match=re.escape(text)):
        call()


def test_the_manuals_first_example_runs_without_pytorch():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    example = manual.split("```python\n")[1].split("```")[0] + "import sys; assert 'torch' not in sys.modules"
    assert subprocess.check_output([sys.executable, "-B", "-c", example], text=True) == "[[4. 4.]\n [4. 4.]]\n"


def test_the_command_comes_with_it():
    assert gemmsmith.__version__ in subprocess.check_output(
        [sys.executable, "-Bm", "gemmsmith", "--version"], text=True
    )
