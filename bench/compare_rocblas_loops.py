#!/usr/bin/env python3
"""Compares the main loops of our large tiles with those that rocBLAS picks for large squares, as a Markdown table.

usage: bench/compare_rocblas_loops.py FOLDER...
Each FOLDER holds what `bench_record_peer squares` recorded on one processor. The figures are static: no kernel runs.
"""

import json
import math
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).resolve().parent.parent / "build"
LIBRARY = BUILD / "lib/gemmsmith"
SIDE = 4096
# The products of one lane in each vector instruction, and of a whole wave in the MFMAs that work on several blocks.
LANE_PRODUCTS = {r"v_(mac|mad|fmac?|fma_mix|mad_mix)_f32": 1, r"v_dot2c?_f32_f16|v_pk_fma_f16": 2}
BLOCK_PRODUCTS = {"32x32x1f32": 2048, "16x16x1f32": 1024, "32x32x4f16": 8192, "16x16x4f16": 4096}


class Instruction(NamedTuple):
    address: int
    mnemonic: str
    first_word: int

    def products(self, lanes: int) -> int:
        if shape := re.match(r"v_mfma_f32_((\d+)x(\d+)x(\d+)\w*)", self.mnemonic):
            return BLOCK_PRODUCTS.get(shape[1], int(shape[2]) * int(shape[3]) * int(shape[4]))
        return sum(lanes * count for pattern, count in LANE_PRODUCTS.items() if re.match(pattern, self.mnemonic))

    def loop_start(self) -> int | None:
        words = (self.first_word & 0xFFFF) - 0x10000
        return self.address + 4 + 4 * words if re.match("s_c?branch", self.mnemonic) and words >= -0x8000 else None


def run(*command: object) -> str:
    return subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def entry_points(code_object: Path) -> dict[str, int]:
    symbols = re.findall(r"^(\w+) T (\S+)$", run("llvm-nm-22", "-D", code_object), re.M)
    return {name: int(address, 16) for address, name in symbols}


def disassemble(arch: str, code_object: Path, kernel: str) -> list[Instruction]:
    starts = entry_points(code_object)
    end = min((start for start in starts.values() if start > starts[kernel]), default=1 << 40)
    span = f"--start-address={starts[kernel]}", f"--stop-address={end}"
    lines = re.findall(
        r"^\s+(\w+).*// (\w+): (\w+)", run("llvm-objdump-22", "-d", f"--mcpu={arch}", *span, code_object), re.M
    )
    return [Instruction(int(address, 16), mnemonic, int(word, 16)) for mnemonic, address, word in lines]


def overhead(arch: str, code_object: Path, kernel: str) -> float:
    """All that does not multiply, for 2^20 FLOPs of a wave, in the innermost loop that multiplies most."""
    lanes = 64 if arch.startswith("gfx9") else 32
    body = disassemble(arch, code_object, kernel)
    spans = [range(start, last.address + 1) for last in body if (start := last.loop_start()) is not None]
    loops = {span: [one.products(lanes) for one in body if one.address in span] for span in spans}
    loops = {span: products for span, products in loops.items() if any(products)}
    inner = [span for span in loops if not any(o != span and o[0] in span and o[-1] in span for o in loops)]
    products = max((loops[span] for span in inner), key=sum)
    return products.count(0) * 2**20 / (2 * sum(products))


def tile_of(kernel: str) -> str:
    return str(re.findall(r"\d+x\d+x\d+", kernel)[0])


def large_kernel(arch: str, types: str, trans: str) -> tuple[Path, str]:
    """Of our tiles of 128x128 and more, the one that selection ranks first."""
    problem = "--types", types, "--trans", trans, "-m", SIDE, "-n", SIDE, "-k", SIDE
    ranking = run(BUILD / "bin/gemmsmith", "select", "--explain", "--device", f"emu:{arch}", *problem)
    names = re.findall(r"gemm_\w+", ranking)
    name = next(name for name in names if math.prod(map(int, tile_of(name).split("x")[:2])) >= 128 * 128)
    return next(path for path in LIBRARY.glob(f"{arch}-*.hsaco") if name.encode() in path.read_bytes()), name


def main(folders: list[Path]) -> None:
    print("| Problem | Our tile | Other instructions | rocBLAS's tile | Other instructions |\n|---|---|---|---|---|")
    for problem in (problem for folder in folders for problem in sorted(folder.iterdir())):
        recording = max(problem.iterdir())
        launch = json.loads((recording / "launch.json").read_text())
        arch, (types, trans) = launch["arch"], problem.name.split("-")
        sides = large_kernel(arch, types, trans), (recording / "code.hsaco", launch["kernel"])
        cells = (f"{tile_of(kernel)} | {overhead(arch, path, kernel):.0f}" for path, kernel in sides)
        print(f"| {arch} {types} {trans} |", " | ".join(cells), "|")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main([Path(argument) for argument in sys.argv[1:]])
