"""One side of bench/models/compare.py. It answers each line of JSON on standard input with one on standard output."""

import collections
import itertools
import json
import re
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile
from workloads import CALLS, MODELS, Step

VENDOR_GEMM = re.compile(r"nvjet|xmma_gemm|cutlass.*gemm|gemv|gemmk1|sgemm|splitKreduce|cublas")
PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm")
CALLS_IN_A_ROUND = 200


def own_seconds(events: list[Any]) -> Iterator[tuple[Any, float]]:
    """The GPU's events, each with the time that it adds. A kernel may start early and wait for the one before."""
    reached = 0
    on_gpu = (event for event in events if event.device_type().name == "CUDA")
    for event in sorted(on_gpu, key=lambda event: int(event.end_ns())):
        yield event, (event.end_ns() - max(event.start_ns(), reached)) * 1e-9
        reached = event.end_ns()


class Worker:
    step: Step
    calls: Iterator[Step]

    def names(self) -> dict[str, list[str]]:
        return {"models": list(MODELS), "calls": list(CALLS)}

    def prepare(self, name: str) -> None:
        torch.manual_seed(1)
        if name in CALLS:
            self.calls = CALLS[name]()
        else:
            self.step = MODELS[name]()

    def time_model(self) -> dict[str, float]:
        self.step()  # takes back the memory that the other side has just used
        torch.cuda.synchronize()
        start = time.perf_counter()
        self.step()
        torch.cuda.synchronize()
        wall = time.perf_counter() - start
        with profile(activities=[ProfilerActivity.CUDA]) as trace:
            self.step()
            torch.cuda.synchronize()
        events = list(own_seconds(trace.profiler.kineto_results.events()))
        torch.cuda.empty_cache()
        return {
            "wall": wall,
            "gpu": sum(seconds for _, seconds in events),
            "vendor": sum(seconds for event, seconds in events if VENDOR_GEMM.search(event.name())),
        }

    def time_layers(self) -> dict[str, tuple[float, list[str]]]:
        """The GPU's seconds and kernels for each shape of product in one step."""
        with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], record_shapes=True) as trace:
            self.step()
            torch.cuda.synchronize()
        torch.cuda.empty_cache()
        events = trace.profiler.kineto_results.events()
        products = {event.correlation_id(): event for event in events if event.name() in PRODUCTS}
        totals: dict[str, float] = collections.defaultdict(float)
        kernels = collections.defaultdict(set)
        for event, seconds in own_seconds(events):
            if product := products.get(event.linked_correlation_id()):
                layer = f"{product.name()[6:]} {product.dtypes()[0]} {[shape for shape in product.shapes() if shape]}"
                totals[layer] += seconds
                kernels[layer].add(event.name()[:60])
        return {layer: (totals[layer], sorted(kernels[layer])) for layer in totals}

    def time_calls(self) -> float:
        seconds = []
        for call in itertools.islice(self.calls, CALLS_IN_A_ROUND):
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
        torch.cuda.synchronize()
        return statistics.median(seconds)


if __name__ == "__main__":
    worker, replies, sys.stdout = Worker(), sys.stdout, sys.stderr
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(worker, method)(*arguments)), file=replies, flush=True)
