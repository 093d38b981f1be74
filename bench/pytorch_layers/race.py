"""Times grouped and gated layers against PyTorch's on a Hopper GPU, with another kernel between the calls."""

import argparse
import csv
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from c_api import Gemmsmith, Handle, Role
from layers import LAYERS, Layer, Shape

Side = Callable[[Layer], object]
Operands = TypeVar("Operands")
SAMPLE_MICROSECONDS = 1500
ROTATED_BYTES = 500e6
LARGEST_ERROR = 0.01


def race(
    sides: dict[str, Callable[[Operands], object]], ring: list[Operands], calls: int, rounds: int
) -> dict[str, float]:
    """Microseconds a call. A sample is a replayed graph, the sides take turns, and the other kernel is taken off."""
    small = torch.zeros(4096, device="cuda")
    graphs = {}
    for name, side in (sides | {"nothing": lambda layer: None}).items():
        side(ring[0])
        graphs[name] = torch.cuda.CUDAGraph()
        with torch.cuda.stream(torch.cuda.Stream()):
            graphs[name].capture_begin()
            for call in range(calls):
                small.add_(1)
                side(ring[call % len(ring)])
            graphs[name].capture_end()
    samples = defaultdict(list)
    for turn in range(rounds + 1):
        for name in graphs if turn % 2 else reversed(graphs):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            torch.cuda._sleep(200_000)  # hides the graph's launch
            start.record()
            graphs[name].replay()
            end.record()
            end.synchronize()
            samples[name].append(1000 * start.elapsed_time(end) / calls)
    medians = {name: statistics.median(times[1:]) for name, times in samples.items()}
    return {name: medians[name] - medians["nothing"] for name in sides}


def check(api: Gemmsmith, name: str, plan: Handle, layer: Layer) -> None:
    d = layer.tensors[Role.D].fill_(float("nan"))
    api.execute(plan, layer.tensors)
    expected = (layer.expected or layer.pytorch)()
    difference, size = (x.norm(dtype=torch.float32) for x in (layer.ours_as_theirs(d) - expected, expected))
    if not difference <= LARGEST_ERROR * size:
        sys.exit(f"{name} differs from PyTorch by {difference / size:.3g}")


def measure(api: Gemmsmith, row: dict[str, str], candidates: int, rounds: int) -> dict[str, float]:
    """PyTorch's time, then that of the selected kernel, then those of the next candidates."""
    shape = Shape(int(row["experts"]), int(row["rows"]), int(row["inputs"]), int(row["outputs"]), row["routing"])
    weights = int(shape.counts().count_nonzero()) * shape.inputs * shape.outputs
    moved_bytes = 2 * (weights + shape.rows * (shape.inputs + shape.outputs))
    least_microseconds = max(2 * shape.rows * shape.inputs * shape.outputs / 800e6, moved_bytes / 3e6)
    calls = max(2, min(100, int(SAMPLE_MICROSECONDS / least_microseconds)))
    ring = [LAYERS[row["layer"]](shape) for _ in range(max(2, min(calls, int(ROTATED_BYTES / moved_bytes))))]
    tensors, options = ring[0].tensors, ring[0].options

    def run(plan: Handle, layer: Layer) -> None:
        api.execute(plan, layer.tensors)

    sides: dict[str, Side] = {"pytorch": lambda layer: layer.pytorch()}
    for name in api.candidates(api.plan(tensors, options))[:candidates]:
        plan = api.plan(tensors, options, name)
        check(api, name, plan, ring[0])
        sides[name] = partial(run, plan)
    return race(sides, ring, calls, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libgemmsmith.so")
    parser.add_argument("--layers", type=Path, default=Path(__file__).with_name("layers.csv"))
    parser.add_argument("--candidates", type=int, default=1, help="how many of our kernels to time on each layer")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    api = Gemmsmith(arguments.library)
    rows = list(csv.DictReader(arguments.layers.read_text().splitlines()))
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow([*rows[0], "pytorch_us", "us", "ratio", "kernel"])
    ratios = defaultdict(list)
    for row in rows:
        times = measure(api, row, arguments.candidates, arguments.rounds)
        torch.cuda.empty_cache()
        theirs = times.pop("pytorch")
        ratios[row["set"]].append(theirs / next(iter(times.values())))
        for name, ours in times.items():
            table.writerow([*row.values(), f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.3f}", name])
    for name, of_set in ratios.items():
        print(
            f"{name}: geometric mean {statistics.geometric_mean(of_set):.3f}, lowest {min(of_set):.3f}", file=sys.stderr
        )


if __name__ == "__main__":
    main()
