"""Times gated layers on one GPU in bf16: one Gemmsmith GEMM with SwiGLU against PyTorch's linear, SiLU and product.

A small kernel runs before each layer, as in a model, and its own time is taken off. Operands rotate past the L2 cache,
a sample is one replay of a graph, the sides alternate, and the median of the rounds counts.
"""

import argparse
import ctypes
import statistics
from collections.abc import Callable

import torch

# From gemmsmith.h.
BF16, A, B, D, ACTIVATION, SWIGLU = 1, 0, 1, 3, 0, 7
# Inputs and outputs: Llama 3 8B, Llama 3.2 1B, Qwen2.5 7B, Llama 2 7B, and a quarter of Llama 3 70B.
LAYERS = ["4096x14336", "2048x8192", "3584x18944", "4096x11008", "8192x7168"]
TOKENS = [1, 16, 64, 200, 512, 1500, 4096]
SAMPLE_MICROSECONDS = 1500
RING_BYTES = 500 << 20

Layer = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], object]  # takes the weights, the input and the output


class Binding(ctypes.Structure):
    _fields_ = [("uid", ctypes.c_int64), ("pointer", ctypes.c_void_p)]


class Gemmsmith:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.gemmsmith_last_error.restype = ctypes.c_char_p
        self.context = self.create("context_create", b"cuda:0", None)
        self.workspace = torch.empty(32 << 20, dtype=torch.uint8, device="cuda")

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, "gemmsmith_" + name)(*arguments):
            raise RuntimeError(self.library.gemmsmith_last_error().decode())

    def create(self, name: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def layers(self, operands: list[torch.Tensor], most: int) -> dict[str, Layer]:
        """By their solutions' names: the one that is selected, and then the next best."""
        weights, x, y = operands
        operation = self.create("operation_create_gemm")
        for role, matrix in (A, weights), (B, x.T), (D, y.T):
            sizes, strides = ((ctypes.c_int64 * 2)(*numbers) for numbers in (matrix.shape, matrix.stride()))
            tensor = self.create("tensor_create", BF16, ctypes.c_size_t(2), sizes, strides, ctypes.c_int64(0))
            self.call("operation_set_tensor", operation, role, ctypes.c_int64(role), tensor, 0)
        self.call("operation_set_option", operation, ACTIVATION, ctypes.c_int64(SWIGLU))
        selected = self.create("plan_create", self.context, operation)
        self.library.gemmsmith_plan_solution.restype = ctypes.c_char_p
        layers = {self.library.gemmsmith_plan_solution(selected).decode(): self.layer(selected)}
        name, count = ctypes.c_char_p(), ctypes.c_size_t()
        self.call("plan_candidate_count", selected, ctypes.byref(count))
        for index in range(1, min(most, count.value)):
            self.call("plan_candidate", selected, ctypes.c_size_t(index), ctypes.byref(name), None, None)
            self.call("operation_force_solution", operation, name)
            layers[(name.value or b"").decode()] = self.layer(self.create("plan_create", self.context, operation))
        return layers

    def layer(self, plan: ctypes.c_void_p) -> Layer:
        workspace = ctypes.c_void_p(self.workspace.data_ptr()), ctypes.c_size_t(self.workspace.numel())

        def run(weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> None:
            bindings = (Binding * 3)((A, weights.data_ptr()), (B, x.data_ptr()), (D, y.data_ptr()))
            stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
            self.call("plan_execute", plan, bindings, ctypes.c_size_t(3), *workspace, stream)

        return run


def pytorch_layer(weights: torch.Tensor, x: torch.Tensor, _: torch.Tensor) -> object:
    gate, value = torch.nn.functional.linear(x, weights).chunk(2, -1)
    return torch.nn.functional.silu(gate) * value


def verify(layer: Layer, weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> None:
    layer(weights, x, y.fill_(float("nan")))
    some = slice(None, None, max(len(x) // 64, 1))
    product = x[some].float() @ weights.float().T
    exact = torch.nn.functional.silu(product[:, 0::2]) * product[:, 1::2]
    if not (y.isfinite().all() and (y[some].float() - exact).norm() < 2**-8 * exact.norm()):
        raise SystemExit("a result is wrong")


def race(sides: dict[str, Layer], ring: list[list[torch.Tensor]], calls: int, rounds: int) -> dict[str, float]:
    """The microseconds of each side's call."""
    small = torch.zeros(4096, device="cuda")
    graphs = {}
    for name, layer in (sides | {"nothing": lambda *_: None}).items():
        layer(*ring[0])
        graphs[name] = torch.cuda.CUDAGraph()
        graphs[name].capture_begin()
        for call in range(calls):
            small.add_(1)
            layer(*ring[call % len(ring)])
        graphs[name].capture_end()
    samples: dict[str, list[float]] = {name: [] for name in graphs}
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


def compare(gemmsmith: Gemmsmith, layer: str, tokens: int, options: argparse.Namespace) -> float:
    inputs, outputs = map(int, layer.split("x"))
    shapes = (2 * outputs, inputs), (tokens, inputs), (tokens, outputs)
    size = sum(2 * rows * columns for rows, columns in shapes)
    floor = max(4 * tokens * inputs * outputs / 800e6, size / 3e6)  # an H100's microseconds
    calls = min(max(int(SAMPLE_MICROSECONDS / floor), 3), 100)
    ring = [
        [torch.empty(shape, dtype=torch.bfloat16, device="cuda").uniform_(-1, 1) for shape in shapes]
        for _ in range(max(min(calls, RING_BYTES // size), 2))
    ]
    ours = gemmsmith.layers(ring[0], options.candidates)
    selected = next(iter(ours))
    verify(ours[selected], *ring[0])
    times = race(ours | {"pytorch": pytorch_layer}, ring, calls, options.rounds)
    for name in ours:
        print(f"{layer},{tokens},{times[name]:.1f},{times['pytorch']:.1f},{times['pytorch'] / times[name]:.3f},{name}")
    return times["pytorch"] / times[selected]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libgemmsmith.so")
    parser.add_argument("--layers", nargs="+", default=LAYERS, metavar="INPUTSxOUTPUTS")
    parser.add_argument("--tokens", nargs="+", default=TOKENS, type=int)
    parser.add_argument("--rounds", default=7, type=int)
    parser.add_argument("--candidates", default=1, type=int, help="also time the next best solutions, so many in all")
    options = parser.parse_args()
    torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
    gemmsmith = Gemmsmith(options.library)
    print("layer,tokens,ours_us,pytorch_us,ratio,solution")
    ratios = [compare(gemmsmith, layer, tokens, options) for layer in options.layers for tokens in options.tokens]
    print(f"Geometric mean {statistics.geometric_mean(ratios):.3f}, lowest {min(ratios):.3f}")


if __name__ == "__main__":
    main()
