"""Times PyTorch on one GPU with and without `gemmsmith exec`. The two processes take turns, and medians count."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any


class Side:
    def __init__(self, prefix: list[str]) -> None:
        command = [*prefix, sys.executable, str(Path(__file__).with_name("worker.py"))]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *request: str) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or sys.exit(f"a worker failed on {request}"))


def alternate(sides: list[Side], name: str, method: str, rounds: int) -> list[list[Any]]:
    """Each side's results. The first round warms up, and the side that goes first changes with each."""
    results: dict[Side, list[Any]] = {side: [] for side in sides}
    for side in sides:
        side.ask("prepare", name)
    for index in range(rounds + 1):
        for side in sides if index % 2 else reversed(sides):
            results[side].append(side.ask(method))
    return [results[side][1:] for side in sides]


def compare_model(sides: list[Side], name: str, rounds: int) -> None:
    results = alternate(sides, name, "time_model", rounds)
    vendor, ours = ({key: statistics.median(one[key] for one in side) * 1e3 for key in side[0]} for side in results)
    ratios = [theirs["gpu"] / mine["gpu"] for theirs, mine in zip(*results)]
    print(
        f"{name:18} GPU {vendor['gpu']:7.2f} -> {ours['gpu']:7.2f} ms, {vendor['gpu'] / ours['gpu']:.3f}"
        f" ({min(ratios):.3f} to {max(ratios):.3f});"
        f" wall {vendor['wall']:7.2f} -> {ours['wall']:7.2f} ms, {vendor['wall'] / ours['wall']:.3f};"
        f" served {1 - ours['vendor'] / vendor['vendor']:.2%} of cuBLAS's {vendor['vendor']:.2f} ms"
    )


def compare_layers(sides: list[Side]) -> None:
    vendor, ours = (side.ask("time_layers") for side in sides)
    for layer, (seconds, _) in vendor.items():
        mine, kernels = ours[layer]
        print(f"  {layer:52} {seconds * 1e3:7.3f} -> {mine * 1e3:7.3f} ms, {seconds / mine:.2f}", *kernels)


def compare_calls(sides: list[Side], name: str) -> None:
    vendor, ours = (statistics.median(side) * 1e6 for side in alternate(sides, name, "time_calls", 15))
    print(f"{name:18} host {vendor:6.2f} -> {ours:6.2f} us for each call, {vendor / ours:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads of workloads.py; the default is all")
    parser.add_argument("--gemmsmith", default="gemmsmith", help="the command")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--layers", action="store_true", help="also time each shape of product, in one step")
    options = parser.parse_args()

    sides = [Side([]), Side([options.gemmsmith, "exec", "--stats", "--"])]
    known = sides[0].ask("names")
    if unknown := set(options.names) - {*known["models"], *known["calls"]}:
        parser.error(f"there is no workload {unknown.pop()}: choose from {known}")
    for name in options.names or known["calls"] + known["models"]:
        if name in known["calls"]:
            compare_calls(sides, name)
            continue
        compare_model(sides, name, options.rounds)
        if options.layers:
            compare_layers(sides)
    for side in sides:
        side.process.communicate()


if __name__ == "__main__":
    main()
