"""The host's time for an eager call of the Python package, beside torch.mm's."""

import statistics
import time
from collections import defaultdict

import gemmsmith
import gemmsmith.torch
import torch

CALLS, ROUNDS = 200, 25


def main() -> None:
    a = torch.ones(64, 64, dtype=torch.bfloat16, device="cuda")
    b = a.clone()
    functions = {
        "torch.mm": torch.mm,
        "gemmsmith.matmul": gemmsmith.matmul,
        "gemmsmith.linear": gemmsmith.linear,
        "gemmsmith.torch.matmul": gemmsmith.torch.matmul,
        "torch.ops.gemmsmith.matmul": torch.ops.gemmsmith.matmul,
    }
    samples = defaultdict(list)
    for _ in range(ROUNDS):
        for name, function in functions.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                function(a, b)
            samples[name].append(1e6 * (time.perf_counter() - start) / CALLS)
    for name, times in samples.items():
        print(f"{name}: {statistics.median(times):.1f} us")


if __name__ == "__main__":
    main()
