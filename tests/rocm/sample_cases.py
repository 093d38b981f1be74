"""Cuts the cases of rocblas-test or hipblaslt-test down to a seeded sample that the emulator can afford.

usage: sample_cases.py rocblas|hipblaslt GTEST.data OUT.data

Every bad-argument case is kept. Of the other GEMM cases, the small ones are grouped by function and name, and each
group gives a share of its own.
"""

import collections
import math
import mmap
import random
import re
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Suite(NamedTuple):
    """Where a case, which is AMD's `Arguments`, has its fields. It begins with its function, name and category."""

    end_mark: bytes  # the file begins with one case between two marks of this length
    functions: str
    sizes: tuple[int, ...]
    leading_dimensions: tuple[int, ...]
    strides: tuple[int, ...]
    batch: int
    sample_size: Callable[[int], int]  # for a group of so many cases


SUITES = {
    # rocBLAS 6.4
    "rocblas": Suite(
        b"ROCblas\0",
        r"gemm(?!t|.*ex3|.*solutions)",
        (344, 352, 360),
        (384, 392, 400, 408),
        (288, 296, 304, 312),
        432,
        lambda cases: min(cases, 250),
    ),
    # hipBLASLt 7.2, whose sizes are arrays of 32 for grouped GEMMs. Its test of a small workspace is too large.
    "hipblaslt": Suite(
        b"HIPblaslT\0",
        r"matmul|aux_(?!.*_func|.*bad_ws_size)",
        (1552, 1808, 2064),
        (2320, 2576, 2832, 3088),
        (264, 520, 776, 1032),
        3600,
        lambda cases: math.ceil(cases / 5),
    ),
}


def is_small(suite: Suite, case: bytes) -> bool:
    def numbers(offsets: tuple[int, ...]) -> list[int]:
        return [struct.unpack_from("q", case, offset)[0] for offset in offsets]

    m, n, k = (max(size, 1) for size in numbers(suite.sizes))
    batch: int = max(struct.unpack_from("i", case, suite.batch)[0], 1)
    return (
        m * n * k * batch < 3e6
        and max(m, n, k, *numbers(suite.leading_dimensions)) < 3000
        and batch < 50
        and all(abs(stride) < 2e6 for stride in numbers(suite.strides))
    )


def main(suite: Suite, source: Path, target: Path) -> None:
    with source.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    size = data.find(suite.end_mark) - len(suite.end_mark)
    header = data.read(size + 2 * len(suite.end_mark))

    groups = collections.defaultdict(list)
    while case := data.read(size):
        function, name, category = (text.partition(b"\0")[0].decode() for text in struct.unpack_from("64s" * 3, case))
        if not re.match(suite.functions, function):
            continue
        if "bad_arg" in function or function.startswith("aux_"):
            groups[function, name, data.tell()].append(case)
        elif category in ("smoke", "quick", "pre_checkin", "nightly") and is_small(suite, case):
            groups[function, name, 0].append(case)
    generator = random.Random(1)
    chosen = (case for group in groups.values() for case in generator.sample(group, suite.sample_size(len(group))))
    target.write_bytes(header + b"".join(chosen))


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in SUITES:
        sys.exit(__doc__)
    main(SUITES[sys.argv[1]], Path(sys.argv[2]), Path(sys.argv[3]))
