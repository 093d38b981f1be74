"""Gated layers and those of a mixture of experts, each as Gemmsmith and as PyTorch compute it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from c_api import COUNTED_GROUPS, DEPTH_GROUPS, SWIGLU, Option, Role, Tensors


@dataclass
class Shape:
    experts: int
    rows: int
    inputs: int
    outputs: int
    routing: str

    def counts(self) -> torch.Tensor:
        """Each row picks an expert at random. With skewed routing, the i-th most popular is 1 / i times as likely."""
        random = torch.Generator().manual_seed(self.rows)
        if self.routing == "even":
            picks = torch.randint(0, self.experts, (self.rows,), generator=random)
        else:
            shares = 1 / (1 + torch.randperm(self.experts, generator=random))
            picks = torch.multinomial(shares, self.rows, replacement=True, generator=random)
        return torch.bincount(picks, minlength=self.experts).int().cuda()

    def ends(self) -> torch.Tensor:
        return self.counts().cumsum(0).int()


@dataclass
class Layer:
    tensors: Tensors
    pytorch: Callable[[], torch.Tensor]
    options: dict[Option, int] = field(default_factory=dict)
    # For comparing results, where the two sides lay them out differently.
    ours_as_theirs: Callable[[torch.Tensor], torch.Tensor] = lambda d: d
    expected: Callable[[], torch.Tensor] | None = None


def uniform(*shape: int) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda").uniform_(-1, 1)


def product(shape: Shape, x: torch.Tensor, weights: torch.Tensor) -> Layer:
    ends = shape.ends()
    tensors = {Role.A: weights, Role.B: x, Role.D: uniform(shape.rows, weights.shape[2]), Role.GROUPS: ends}
    return Layer(tensors, lambda: torch._grouped_mm(x, weights, ends))


def forward(shape: Shape) -> Layer:
    return product(shape, uniform(shape.rows, shape.inputs), uniform(shape.experts, shape.outputs, shape.inputs).mT)


def input_gradient(shape: Shape) -> Layer:
    return product(shape, uniform(shape.rows, shape.outputs), uniform(shape.experts, shape.outputs, shape.inputs))


def weight_gradient(shape: Shape) -> Layer:
    x, dy, ends = uniform(shape.rows, shape.inputs), uniform(shape.rows, shape.outputs), shape.ends()
    tensors = {Role.A: x, Role.B: dy.mT, Role.D: uniform(shape.experts, shape.outputs, shape.inputs), Role.GROUPS: ends}
    return Layer(tensors, lambda: torch._grouped_mm(dy.mT, x, ends), {Option.GROUPING: DEPTH_GROUPS})


def with_gate(plain: Layer) -> Layer:
    """PyTorch is timed with gates and values in two halves, which suits its kernels better than alternating rows."""
    rows, outputs = plain.tensors[Role.D].shape

    def gate(gates: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        return F.silu(gates) * values

    return Layer(
        plain.tensors | {Role.D: uniform(rows, outputs // 2)},
        lambda: gate(*plain.pytorch().chunk(2, -1)),
        {Option.ACTIVATION: SWIGLU},
        expected=lambda: gate(*plain.pytorch().unflatten(-1, (-1, 2)).unbind(-1)),
    )


def swiglu(shape: Shape) -> Layer:
    return with_gate(forward(shape))


def dense_swiglu(shape: Shape) -> Layer:
    x, weights = uniform(shape.rows, shape.inputs), uniform(shape.outputs, shape.inputs)
    tensors = {Role.A: weights.mT, Role.B: x, Role.D: uniform(shape.rows, shape.outputs)}
    return with_gate(Layer(tensors, lambda: F.linear(x, weights)))


def fp8(shape: Shape) -> Layer:
    """With a scale for each row of the tokens and of the weights."""
    plain = forward(shape).tensors
    weights, x = (plain.pop(role).to(torch.float8_e4m3fn) for role in (Role.A, Role.B))
    of_weights, of_x = (torch.rand(s, device="cuda") + 0.5 for s in ((shape.experts, shape.outputs), (shape.rows,)))
    tensors = plain | {Role.A: weights, Role.B: x, Role.SCALE_A: of_weights[:, None], Role.SCALE_B: of_x[:, None]}
    ends = plain[Role.GROUPS]
    return Layer(
        tensors, lambda: torch._scaled_grouped_mm(x, weights, of_x, of_weights, ends, out_dtype=torch.bfloat16)
    )


def counted(shape: Shape) -> Layer:
    """Each expert has room for four times the mean. PyTorch has no such form, so it gets the rows packed."""
    packed, counts, mean = forward(shape), shape.counts(), shape.rows // shape.experts
    is_used = torch.arange(4 * mean, device="cuda") < counts[:, None]
    x, d = (uniform(shape.experts, 4 * mean, width) for width in (shape.inputs, shape.outputs))
    x[is_used] = packed.tensors[Role.B]
    return Layer(
        packed.tensors | {Role.B: x, Role.D: d, Role.GROUPS: counts},
        packed.pytorch,
        {Option.GROUPING: COUNTED_GROUPS, Option.EXPECTED_GROUP_SIZE: mean},
        ours_as_theirs=lambda result: result[is_used],
    )


LAYERS = {
    make.__name__: make for make in (forward, input_gradient, weight_gradient, swiglu, dense_swiglu, fp8, counted)
}
