"""gemmsmith.torch, on a GPU if there is one. Otherwise the tensors are copied to the emulator."""

import pytest
import torch
from torch.nn import functional

import gemmsmith
import gemmsmith.torch as ours

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
on_a_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="there is no GPU")
OUTPUTS, INPUTS = 48, 256


@pytest.fixture(autouse=True)
def seeded_on_the_device():
    torch.manual_seed(1)
    with torch.device(DEVICE):
        yield


def whole(*shape, dtype=torch.float16):
    return torch.randint(-2, 3, shape).to(dtype)


def ends():
    return torch.tensor([5, 5, 16], dtype=torch.int32, device=DEVICE)


def by_rows(x, weight, bias=None):
    experts = torch.tensor([0] * 5 + [2] * 11)
    return torch.einsum("tk,tnk->tn", x, weight[experts]) + (0 if bias is None else bias[experts])


CASES = {
    "matmul": (ours.matmul, torch.matmul, [(2, 1, 5, 8), (3, 8, 4)]),
    "vector by batch": (ours.matmul, torch.matmul, [(8,), (3, 8, 4)]),
    "two vectors": (ours.matmul, torch.matmul, [(8,), (8,)]),
    "linear": (ours.linear, functional.linear, [(2, 3, 8), (4, 8), (4,)]),
    "relu": (lambda x, w: ours.linear(x, w, activation="relu"), lambda x, w: (x @ w.T).relu(), [(8,), (4, 8)]),
    "einsum": (
        lambda *x: ours.einsum("bik,bjk->jbi", *x),
        lambda *x: torch.einsum("bik,bjk->jbi", *x),
        [(2, 3, 8)] * 2,
    ),
    "experts": (lambda *x: ours.linear(*x, offsets=ends()), by_rows, [(16, 8), (3, 24, 8), (3, 24)]),
    "rows": (lambda a, b: ours.grouped_matmul(a, b, ends()), lambda a, b: by_rows(a, b.mT), [(16, 8), (3, 8, 24)]),
    "depth": (
        lambda a, b: ours.grouped_matmul(a, b, ends()),
        lambda a, b: torch.stack([a[:, i:j] @ b[i:j] for i, j in ((0, 5), (5, 5), (5, 16))]),
        [(8, 16), (16, 24)],
    ),
}


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_results_and_gradients_are_pytorchs(case, compiles):
    function, reference, shapes = CASES[case]
    torch.compiler.reset()
    function = torch.compile(function, backend="aot_eager", fullgraph=True) if compiles else function
    inputs = [whole(*shape).requires_grad_() for shape in shapes]
    found, wanted = function(*inputs), reference(*inputs)
    assert torch.equal(found, wanted)
    seed = whole(*wanted.shape)
    for one, other in zip(*(torch.autograd.grad(y, inputs, seed) for y in (found, wanted))):
        assert torch.equal(one, other)
    with torch.no_grad():
        assert torch.equal(function(*inputs), wanted)


@pytest.mark.parametrize("activation", ["gelu", "silu", "sigmoid", "swiglu", "clamped_swiglu"])
def test_an_activation_is_the_same_in_training(activation):
    x, weight = whole(4, 16).requires_grad_(), whole(8, 16)
    fused = ours.linear(x.detach(), weight, activation=activation)
    torch.testing.assert_close(ours.linear(x, weight, activation=activation), fused, rtol=4e-3, atol=1e-3)


def words(codes, order=range(8)):
    """Packs the last axis."""
    return sum(codes[..., place::8] % 16 << 4 * nibble for nibble, place in enumerate(order)).int()


def integer_checkpoint(format, groups, scatters=False):
    codes, zeros = torch.randint(16, (OUTPUTS, INPUTS)), torch.randint(16, (OUTPUTS, groups))
    scales = torch.randint(1, 5, zeros.shape).half() / 4
    group_of = (torch.randperm(INPUTS) if scatters else torch.arange(INPUTS)) // (INPUTS // groups)
    weights = (codes - zeros[:, group_of]) * scales[:, group_of]
    if format == "compressed-tensors":
        return {"weight_packed": words(codes), "weight_scale": scales, "weight_zero_point": words(zeros.T).T}, weights
    if format == "awq":
        order = (0, 2, 4, 6, 1, 3, 5, 7)
        return {"qweight": words(codes.T, order), "qzeros": words(zeros.T, order), "scales": scales.T}, weights
    qzeros = words(zeros.T - int(format == "gptq"))
    return {"qweight": words(codes).T, "qzeros": qzeros, "scales": scales.T, "g_idx": group_of.int()}, weights


def mxfp4_checkpoint(*experts):
    codes = torch.randint(16, (*experts, OUTPUTS, INPUTS // 32, 32))
    scales = torch.randint(125, 128, codes.shape[:-1])
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes % 8] * (1 - codes // 8 * 2)
    blocks = (codes[..., ::2] | codes[..., 1::2] << 4).byte()
    return {"blocks": blocks, "scales": scales.byte()}, (values * 2.0 ** (scales[..., None] - 127)).flatten(-2)


def fp8_checkpoint():
    weight, scales = whole(OUTPUTS, INPUTS, dtype=torch.float32) * -1, torch.tensor([[0.5, 2]])
    return {"weight": weight.to(torch.float8_e4m3fn), "weight_scale_inv": scales}, weight * scales.repeat_interleave(
        128
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "format, make",
    [
        ("gptq", lambda: integer_checkpoint("gptq", 2)),
        ("gptq", lambda: integer_checkpoint("gptq", 1)),
        ("gptq_v2", lambda: integer_checkpoint("gptq_v2", 4, scatters=True)),
        ("awq", lambda: integer_checkpoint("awq", 2)),
        ("compressed-tensors", lambda: integer_checkpoint("compressed-tensors", 8)),
        ("mxfp4", mxfp4_checkpoint),
        ("fp8", fp8_checkpoint),
    ],
)
def test_a_checkpoint_loads_as_it_is_stored(format, make, dtype):
    tensors, weights = make()
    tensors["bias"] = whole(OUTPUTS)
    stored = {f"layer.{name}": tensor.contiguous() for name, tensor in tensors.items()}
    layer = ours.QuantizedLinear.from_checkpoint(stored, format, prefix="layer.", dtype=dtype).to(dtype)
    x = whole(2, 3, INPUTS, dtype=dtype)
    wanted = (x.float() @ weights.float().T + tensors["bias"]).to(dtype)
    # The scale of fp8 tokens has a rounding error, which can decide a tie.
    slack = torch.finfo(dtype).eps if format == "fp8" else 0
    torch.compiler.reset()
    for run in (layer, torch.compile(layer, backend="aot_eager", fullgraph=True)):
        torch.testing.assert_close(run(x), wanted, atol=slack / 100, rtol=slack)


def test_quantized_experts_load_together():
    tensors, weights = mxfp4_checkpoint(3)
    x, bias = whole(16, INPUTS, dtype=torch.bfloat16), whole(3, OUTPUTS, dtype=torch.bfloat16)
    layer = ours.QuantizedLinear.from_checkpoint(tensors | {"bias": bias}, "mxfp4")
    assert torch.equal(layer(x, ends()), by_rows(x.float(), weights, bias).bfloat16())


def test_a_faulty_checkpoint_is_refused():
    tensors, _ = integer_checkpoint("gptq", 2)
    for change, format, text in [
        ({}, "fp8", "lacks weight and weight_scale_inv"),
        ({}, "awq", "scales has 2 groups for 32 inputs"),
        ({"g_idx": tensors["g_idx"] * 0}, "gptq", "g_idx must put 256 inputs into groups of 128"),
        ({"qzeros": tensors["qzeros"][:, 1:]}, "gptq", "A is zeros"),
    ]:
        with pytest.raises(ValueError, match=text):
            ours.QuantizedLinear.from_checkpoint(tensors | change, format)


def expert_layer():
    parts = torch.nn.Linear(32, 4), ours.GroupedLinear(4, 32, 32), ours.GroupedLinear(4, 16, 32, bias=True)
    return ours.MixtureOfExperts(*parts, top_k=2).half()


def test_a_mixture_of_experts_matches_every_expert_run_densely():
    layer, x = expert_layer(), torch.randn(2, 9, 32).half().requires_grad_()
    scores = layer.router(x).float().softmax(-1)
    shares = scores * (scores >= scores.topk(2).values[..., 1:])
    inner = torch.einsum("btk,enk->bten", x.float(), layer.gate_up.weight.float())
    gated = functional.silu(inner[..., ::2]) * inner[..., 1::2]
    results = torch.einsum("btek,enk->bten", gated, layer.down.weight.float()) + layer.down.bias
    wanted = (results * (shares / shares.sum(-1, keepdim=True))[..., None]).sum(2).half()
    torch.compiler.reset()
    found = torch.compile(layer, backend="aot_eager", fullgraph=True)(x)
    gradients = [torch.autograd.grad(y.sum(), [x, *layer.parameters()]) for y in (found, wanted)]
    torch.testing.assert_close([found, *gradients[0]], [wanted, *gradients[1]], rtol=1e-2, atol=1e-2)


@on_a_gpu
def test_a_graph_replays_with_other_tokens_and_inductor_agrees():
    layer, x = expert_layer().requires_grad_(False), torch.randn(64, 32).half()
    layer(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = layer(x)
    x.normal_()
    graph.replay()
    assert torch.equal(y, layer(x))
    torch.testing.assert_close(torch.compile(layer, fullgraph=True)(x), y, rtol=1e-2, atol=1e-2)


@on_a_gpu
def test_a_call_follows_the_work_on_the_current_stream():
    a = torch.zeros(64, 64)
    gemmsmith.matmul(a, a)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        assert gemmsmith.matmul(a.fill_(1), a).eq(64).all()
    with pytest.raises(ValueError, match="b is on the host, but a is on"):
        gemmsmith.matmul(a, a.cpu())
