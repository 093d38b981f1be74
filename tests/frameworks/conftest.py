# pytest, whose decorators have types, is installed only where there is a GPU.
# mypy: allow-untyped-decorators
"""These tests need an H100, and run under the command:

GEMMSMITH_SERVE_ALL=1 gemmsmith exec --log calls.log -- python -m pytest tests/frameworks
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

Served = Callable[[int], contextlib.AbstractContextManager[list[str]]]


@pytest.fixture
def served() -> Served:
    """`with served(n) as lines` fails unless exactly n GEMMs reach our kernels, as cuBLAS would pass too."""
    log = Path(os.environ["GEMMSMITH_LOG"])

    @contextlib.contextmanager
    def expect(calls: int) -> Iterator[list[str]]:
        lines: list[str] = []
        with log.open() as file:
            file.seek(0, os.SEEK_END)
            yield lines
            lines.extend(file)
        assert len(lines) == calls, lines

    return expect
