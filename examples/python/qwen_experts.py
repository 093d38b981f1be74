"""An expert layer of Qwen3-30B-A3B, forward and backward, beside the same layer on torch._grouped_mm."""

import copy
from functools import partial

import torch
from timing import microseconds, require_close
from torch import Tensor
from torch.nn import functional

from gemmsmith.torch import GroupedLinear, MixtureOfExperts

WIDTH, INNER, EXPERTS, TOP_K = 2048, 768, 128, 8


def stock_forward(weight: Tensor, x: Tensor, offsets: Tensor, activation: str | None = None) -> Tensor:
    y = torch._grouped_mm(x, weight.mT, offsets)
    if activation is None:
        return y
    gate, value = y.view(len(y), -1, 2).unbind(-1)
    return functional.silu(gate) * value


def infer(layer: MixtureOfExperts, x: Tensor) -> list[Tensor]:
    with torch.no_grad():
        return [layer(x)]


def train(layer: MixtureOfExperts, x: Tensor) -> list[Tensor]:
    return list(torch.autograd.grad(layer(x), [x, *layer.parameters()], x.detach()))


def main() -> None:
    torch.set_default_device("cuda")
    router = torch.nn.Linear(WIDTH, EXPERTS, bias=False)
    gate_up, down = GroupedLinear(EXPERTS, WIDTH, 2 * INNER), GroupedLinear(EXPERTS, INNER, WIDTH)
    ours = MixtureOfExperts(router, gate_up, down, TOP_K).bfloat16()
    stock = copy.deepcopy(ours)
    for layer in (stock.gate_up, stock.down):
        setattr(layer, "forward", partial(stock_forward, layer.get_parameter("weight")))

    print("pass                  tokens  Gemmsmith  PyTorch  (microseconds)")
    for name, step in (("forward", infer), ("forward and backward", train)):
        for tokens in (16, 512, 4096):
            x = torch.randn(tokens, WIDTH, dtype=torch.bfloat16, requires_grad=True)
            for found, wanted in zip(step(ours, x), step(stock, x)):
                require_close(found, wanted)
            times = [microseconds(partial(step, layer, x)) for layer in (ours, stock)]
            print(f"{name:20}  {tokens:6}  {times[0]:9.0f}  {times[1]:7.0f}")


if __name__ == "__main__":
    main()
