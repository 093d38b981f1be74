#!/usr/bin/env python3
"""Compares our AMD main loops with Tensile's on the same tiles, and prints a Markdown table.

usage: bench/compare_loops.py CORPUS
CORPUS holds workloads/tensile-loops.csv and tools/loop-profile. The figures are static: no kernel runs.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

COMMAND = Path(__file__).resolve().parent.parent / "build/bin/gemmsmith"
FIGURES = {"other_per_mflop": "Other instructions", "mca_busy": "Matrix unit busy", "code_bytes": "Code bytes"}


def run(*command: object) -> str:
    return subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def profile_ours(row: dict[str, str], profiler: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        config, library = Path(folder, "config.yaml"), Path(folder, "library")
        problem = {"types": row["types"], "trans": row["trans"], "search": {"tile": row["tile"]}}
        config.write_text(json.dumps({"problems": [problem]}))
        run(COMMAND, "generate", config, "--arch", row["arch"], "-o", library)
        lines = run(profiler, row["arch"], *library.glob("*.hsaco")).splitlines()
    return next(kernel for kernel in map(json.loads, lines) if f"_{row['tile']}_" in kernel["kernel"])


def main(corpus: Path) -> None:
    with open(corpus / "workloads/tensile-loops.csv", newline="") as file:
        pairs = [(profile_ours(row, corpus / "tools/loop-profile"), row) for row in csv.DictReader(file)]
    print("| Kernel |", " | ".join(FIGURES.values()), "|\n|---|---|---|---|")
    for ours, theirs in pairs:
        cells = [f"{ours[figure]} / {theirs[figure]}" if theirs[figure] else "" for figure in FIGURES]
        print("| {arch} {types} {trans} {tile} |".format(**theirs), " | ".join(cells), "|")
    other, code = (
        statistics.geometric_mean(ours[figure] / float(theirs[figure]) for ours, theirs in pairs)
        for figure in ("other_per_mflop", "code_bytes")
    )
    print(f"| Geometric mean of the ratios | {other:.2f} | | {code:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
