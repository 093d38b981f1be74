"""What the examples share."""

import statistics
from collections.abc import Callable

import torch


def microseconds(step: Callable[[], object], repeats: int = 20) -> float:
    """The GPU's median time for a step, replayed as a graph."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        step()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(repeats + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return 1000 * statistics.median(float(start.elapsed_time(end)) for start, end in zip(marks, marks[1:]))


def require_close(found: torch.Tensor, wanted: torch.Tensor) -> None:
    error = float((found.float() - wanted.float()).norm() / wanted.float().norm())
    if not error < 0.02:
        raise SystemExit(f"the results differ by {error:.1%}")
