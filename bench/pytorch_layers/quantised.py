"""Times block-fp8 and int4 layers on a Hopper GPU against PyTorch's and a peer's, with another kernel between calls."""

import argparse
import csv
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import gemmsmith
import torch
from race import LARGEST_ERROR, ROTATED_BYTES, SAMPLE_MICROSECONDS, race

Calls = dict[str, Callable[[], torch.Tensor]]
BLOCK = 128
# Inputs and outputs. The first four are DeepSeek-V3's, or Llama 3's. The others are a check.
LAYERS = {
    "fp8": [(2048, 7168), (1536, 24576), (16384, 7168), (7168, 4096), (5120, 10240), (25600, 5120), (4096, 3072)],
    "int4": [(4096, 6144), (4096, 28672), (14336, 4096), (28672, 8192), (5120, 10240), (25600, 5120), (5120, 34816)],
}
TOKENS = {"fp8": [16, 128, 1024, 4096], "int4": [1, 16, 64, 256, 4096]}


def block_fp8(tokens: int, inputs: int, outputs: int, _: str | None) -> Calls:
    x = gemmsmith.quantize(torch.randn(tokens, inputs, dtype=torch.bfloat16))
    data = torch.randn(outputs, inputs, dtype=torch.bfloat16).to(torch.float8_e4m3fn)
    weight = gemmsmith.Quantized(data, 0.5 + torch.rand(outputs // BLOCK, inputs // BLOCK), "e4m3", "128x128")
    as_fp8 = x.data.view(torch.float8_e4m3fn)
    return {
        "ours": partial(gemmsmith.linear, x, weight),
        "scaled_mm": partial(torch._scaled_mm, as_fp8, data.T, x.scales, weight.scales.T, out_dtype=torch.bfloat16),
    }


def gemlite_layer(codes: torch.Tensor, scales: torch.Tensor, zeros: torch.Tensor) -> Callable[..., torch.Tensor]:
    from gemlite import DType, GemLiteLinear

    layer: Callable[..., torch.Tensor] = GemLiteLinear(4, BLOCK, *codes.shape[::-1], DType.BF16, DType.BF16)
    getattr(layer, "pack")(codes.byte(), scales.reshape(-1, 1), zeros.reshape(-1, 1), None)
    return layer


def int4(tokens: int, inputs: int, outputs: int, peer: str | None) -> Calls:
    """Groups have a scale and an offset."""
    x = torch.randn(tokens, inputs, dtype=torch.bfloat16)
    codes = torch.randint(16, (outputs, inputs), dtype=torch.uint8)
    scales = (0.5 + torch.rand(inputs // BLOCK, outputs)).bfloat16().T
    offsets = scales * torch.randint_like(scales, -1, 2)
    weight = gemmsmith.Quantized((codes[:, ::2] | codes[:, 1::2] << 4) ^ 0x88, scales, "i4", "1x128", offsets)
    dense = ((codes.view(outputs, -1, BLOCK).bfloat16() - 8) * scales[..., None] + offsets[..., None]).flatten(1)
    calls: Calls = {"ours": partial(gemmsmith.linear, x, weight), "bf16": partial(torch.mm, x, dense.T)}
    if tokens <= 64:
        packed = torch._convert_weight_to_int4pack(codes[:, ::2] << 4 | codes[:, 1::2], 8)
        terms = torch.stack([scales.T, offsets.T], -1)
        calls["int4pack"] = partial(torch._weight_int4pack_mm, x, packed, BLOCK, terms)
    if peer:
        calls[peer] = partial(gemlite_layer(codes, scales, 8 - offsets / scales), x)
    return calls


def measure(kind: str, tokens: int, inputs: int, outputs: int, peer: str | None, rounds: int) -> dict[str, float]:
    """Microseconds. The floor is that of 3 TB/s, and of 800 TFLOP/s in bf16 or 1,500 in fp8."""
    is_fp8 = kind == "fp8"
    moved = inputs * outputs * (1 if is_fp8 else 0.5 + 4 / BLOCK) + tokens * (inputs * (2 - is_fp8) + 2 * outputs)
    floor = max(moved / 3e6, 2 * tokens * inputs * outputs / (1500e6 if is_fp8 else 800e6))
    calls = max(2, min(60, int(SAMPLE_MICROSECONDS / floor)))
    make = block_fp8 if is_fp8 else int4
    ring = [make(tokens, inputs, outputs, peer) for _ in range(max(2, min(calls, int(ROTATED_BYTES / 2 / moved))))]
    ours = ring[0]["ours"]().float()
    for name, call in ring[0].items():
        if not (difference := (call().float() - ours).norm() / ours.norm()) <= 2 * LARGEST_ERROR:
            complaint = f"{name} differs from us by {difference:.3g} at {tokens} tokens and {inputs} inputs"
            if name != peer:
                sys.exit(complaint)
            # gemlite adds its K ranges in bf16. We have just been checked against cuBLAS.
            print(complaint, file=sys.stderr)

    def run(name: str, layer: Calls) -> None:
        layer[name]()

    return race({name: partial(run, name) for name in ring[0]}, ring, calls, rounds) | {"floor": floor}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=LAYERS)
    parser.add_argument("--peer", choices=["gemlite"], help="an installed package that has int4 kernels")
    parser.add_argument("--layers", type=int, help="take only so many")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    torch.set_default_device("cuda")
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["tokens", "inputs", "outputs", "us", "against", "its_us", "ratio"])
    ratios = defaultdict(list)
    for index, (inputs, outputs) in enumerate(LAYERS[arguments.kind][: arguments.layers]):
        for tokens in TOKENS[arguments.kind]:
            times = measure(arguments.kind, tokens, inputs, outputs, arguments.peer, arguments.rounds)
            ours = times.pop("ours")
            for name, theirs in times.items():
                table.writerow([tokens, inputs, outputs, f"{ours:.1f}", name, f"{theirs:.1f}", f"{theirs / ours:.3f}"])
                for rows in (f"{tokens:4} tokens", "all"):
                    ratios["first layers" if index < 4 else "other layers", name, rows].append(theirs / ours)
    for title, of_set in sorted(ratios.items()):
        summary = f"geometric mean {statistics.geometric_mean(of_set):.3f}, lowest {min(of_set):.3f}"
        print(f"{', '.join(title)}: {summary}", file=sys.stderr)


if __name__ == "__main__":
    main()
