"""Each mixer's matrix against its step-by-step recurrence, and against fla-core's references."""

import math
import runpy
from importlib.metadata import PackageNotFoundError, distribution

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from signal_task import Config, causal_mask, make_task
from signal_task.build import build_model
from signal_task.config.parts import load_built_in_parts
from signal_task.nn.attention import attend, attention_scores
from signal_task.nn.positions import Placed
from signal_task.nn.wrappers import state_size
from signal_task.registry import MIXERS

load_built_in_parts()
HEADS, SIZE = 2, 8
WITH_WEIGHTS = [name for name, mixer in MIXERS.items() if not mixer.owns_layer]
WITH_STATE = ("linear", "decay", "gla", "delta", "delta_negative", "gated_delta", "kda")


def made(name, n, batch=2, dtype=torch.float64, **options):
    """A mixer with random parameters, and its q, k, v and x."""
    torch.manual_seed(0)
    mixer = MIXERS[name](Config(mixer=name, hidden=HEADS * SIZE, heads=HEADS, **options)).to(dtype)
    for weight in mixer.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    q, k, v = torch.randn(3, batch, HEADS, n, SIZE, dtype=dtype).unbind()
    x = torch.randn(batch, n, HEADS * SIZE, dtype=dtype)
    return mixer, [each.requires_grad_() for each in (q, k, v, x)]


def weights(mixer, q, k, x):
    score = [attention_scores] if mixer.takes_scores else []
    return mixer.weights(q, k, x, causal_mask(q.size(2))[None, None], *score)


def directions(mixer, x):
    return F.normalize(mixer.direction(x).unflatten(-1, (HEADS, SIZE)).transpose(1, 2), dim=-1)


def by_state(mixer, q, k, v, x):
    """One matrix of state for each head, changed at each position. Each of these recurrences gives
    its outputs, and all that it holds at the end."""
    name, state, outputs, more = mixer.name, q.new_zeros(*q.shape[:2], SIZE, SIZE), [], []
    if name == "linear":
        q, k = F.elu(q) + 1, F.elu(k) + 1
        q, more = q / (q * k.cumsum(2)).sum(-1, keepdim=True), [k.sum(2)]
    else:
        q, k = (q / math.sqrt(SIZE), k) if name in ("decay", "gla") else map(unit, (q, k))
    for i in range(q.size(2)):
        key, value = k[:, :, i, :, None], v[:, :, i, None]
        if name in ("decay", "gated_delta"):
            state = state * mixer.log_keep.linear(x[:, i]).sigmoid()[..., None, None]
        if name in ("gla", "kda"):
            state = state * mixer.log_keep.linear(x[:, i]).sigmoid().view(-1, HEADS, SIZE, 1)
        if "delta" in name or name == "kda":
            beta = mixer.beta.linear(x[:, i]).sigmoid() * (2 if "negative" in name else 1)
            value = beta[..., None, None] * (value - key.mT @ state)
        state = state + key @ value
        outputs.append(q[:, :, i, None] @ state)
    return torch.cat(outputs, 2), [state, *more]


def unit(x):
    return x / x.norm(dim=-1, keepdim=True)


def by_keys(mixer, q, k, v, x):
    """Each query by itself, with the keys so far as they then stand."""
    name, keys, faded, outputs = mixer.name, k[:, :, :0], q.new_zeros(*q.shape[:2], 0), []
    for i in range(q.size(2)):
        if name == "path":
            u, beta = directions(mixer, x)[:, :, i, None], 2 * mixer.beta.linear(x[:, i]).sigmoid()
            keys = keys - beta[..., None, None] * (keys @ u.mT) * u
        if name == "forgetting":
            faded = faded + mixer.log_keep.linear(x[:, i]).sigmoid().log()[..., None]
        keys, faded = torch.cat([keys, k[:, :, i, None]], 2), F.pad(faded, (0, 1))
        z = (keys @ q[:, :, i, :, None])[..., 0] / math.sqrt(SIZE) + faded
        shares = z.exp() * (torch.arange(i + 1) > (i - 8 if name == "window" else -1))
        shares = shares / (
            shares.sum(-1, True) + (mixer.sink[..., 0].exp() if name == "sink" else 0)
        )
        if name == "stick_breaking":
            left, shares = 1, torch.zeros_like(z)
            for j in reversed(range(i)):
                shares[..., j], left = left * z[..., j].sigmoid(), left * (1 - z[..., j].sigmoid())
        if name == "differential":
            halves = (keys * q[:, :, i, None]).unflatten(-1, (2, -1)).sum(-1) / math.sqrt(SIZE / 2)
            first, second = halves.softmax(2).unbind(-1)
            shares = first - mixer.subtracted * second
        outputs.append(shares[:, :, None] @ v[:, :, : i + 1])
    read = shares[0, 0] != 0 if name == "window" else slice(None)
    return torch.cat(outputs, 2), [
        keys[:, :, read],
        v[:, :, read],
        *[faded] * (name == "forgetting"),
    ]


def by_pointers(mixer, q, k, v, x):
    """Li et al.'s form of the stack: after a pop, the top is what was on top before its push."""
    actions = mixer.choose(x).unflatten(-1, (HEADS, 3)).transpose(1, 2).softmax(-1)
    n = x.size(1)
    tops = [x.new_zeros(*v.shape[:2], 1, n)]
    for i in range(n - 1):
        push, stay, pop = actions[:, :, i, :, None, None].unbind(2)
        below = tops[-1][..., : i + 1] @ torch.cat(tops, 2)
        tops.append(push * torch.eye(n)[i] + stay * tops[-1] + pop * below)
    return torch.cat(tops, 2) @ v, [v]


@pytest.mark.parametrize("name", WITH_WEIGHTS)
def test_the_matrix_equals_the_recurrence_in_values_and_gradients(name):
    mixer, (q, k, v, x) = made(name, 13)
    stepwise = by_state if name in WITH_STATE else by_keys
    found = weights(mixer, q, k, x) @ v
    expected, state = (by_pointers if name == "stack" else stepwise)(mixer, q, k, v, x)
    inputs, direction = [q, k, v, x, *mixer.parameters()], torch.randn_like(found)
    slopes = (
        torch.autograd.grad(y, inputs, direction, materialize_grads=True) for y in (found, expected)
    )
    assert found.abs().max() > 0.1
    assert_close(found, expected)
    assert_close(*slopes)
    assert sum(part[0].numel() for part in state) == mixer.state_size(13)


def steps_of_a_token(mixer, x):
    """The q, and each step's k, v and β, of `delta_product`."""
    r = mixer.options["householders"]
    q = unit(F.silu(mixer.query(x).unflatten(-1, (HEADS, SIZE))))  # (batch, n, heads, size)
    k, v = (f(x).unflatten(-1, (HEADS, r, SIZE)).transpose(2, 3) for f in (mixer.key, mixer.value))
    beta = 2 * mixer.beta.linear(x).sigmoid().unflatten(-1, (HEADS, r)).mT
    return q, unit(F.silu(k)), v, beta  # (batch, n, r, heads, …)


def to_unit_rms(heads):
    return heads / (heads.square().mean(-1, keepdim=True) + 1e-5).sqrt()


@pytest.mark.parametrize("r", [1, 3])
def test_delta_product_takes_several_steps_a_token(r):
    mixer, (*_, x) = made("delta_product", 7, householders=r)
    q, k, v, beta = steps_of_a_token(mixer, x)
    state, outputs = x.new_zeros(2, HEADS, SIZE, SIZE), []
    for i in range(7):
        for key, value, share in zip(*(y[:, i].unbind(1) for y in (k, v, beta)), strict=True):
            change = value[:, :, None] - key[:, :, None] @ state
            state = state + share[..., None, None] * key[..., None] @ change
        outputs.append(to_unit_rms(q[:, i, :, None] @ state).flatten(1))
    assert_close(mixer(x, report=lambda weights: weights), mixer.output(torch.stack(outputs, 1)))
    assert mixer.state_size(7) == state[0].numel()


@pytest.mark.parametrize("name", ["decay", "gla", "delta", "gated_delta", "kda", "differential"])
def test_a_whole_layer_has_its_features_and_its_finish(name):
    config = Config(mixer=name, hidden=HEADS * SIZE, heads=HEADS, num_enc_layers=2, causal=True)
    layer = build_model(config, make_task(config)).encoder.layers[1].attention.double()
    x = torch.randn(2, 9, HEADS * SIZE, dtype=torch.float64)
    q, k, v = (
        f(x).view(2, 9, HEADS, SIZE).transpose(1, 2) for f in (layer.query, layer.key, layer.value)
    )
    if name == "differential":
        start = 0.8 - 0.6 * math.exp(-0.3)
        assert layer.mixer.subtracted.item() == pytest.approx(start)
        heads = (1 - start) * to_unit_rms(by_keys(layer.mixer, q, k, v, x)[0])
    else:
        heads = to_unit_rms(by_state(layer.mixer, F.silu(q), F.silu(k), v, x)[0])
    found = layer(x, x, x, causal_mask(9)[None, None], Placed(None, None))
    assert_close(found, layer.final_fc_layer(heads.transpose(1, 2).flatten(2)))


def test_the_state_of_the_others_is_what_their_recurrence_carries():
    (gru, (*_, x)), (bilinear, _) = made("gru", 5), made("bilinear", 5)
    assert gru.state_size(5) == gru.gru(x)[1][:, 0].numel()
    assert bilinear.state_size(5) == bilinear.start.numel()
    config = Config(model="lstm", hidden=16, num_enc_layers=2)
    model = build_model(config, make_task(config)).double()
    assert state_size(model, config, 5) == sum(y[:, 0].numel() for y in model.recurrent(x)[1])


def test_the_softmax_mixer_is_the_attention_that_runs():
    mixer, (q, k, v, x) = made("softmax", 9)
    assert_close(weights(mixer, q, k, x), attend(q, k, v, causal_mask(9))[1])


def test_in_eval_mode_the_stack_is_a_python_list():
    mixer, (q, k, v, x) = made("stack", 60, batch=1)
    found, stack = weights(mixer.eval(), q, k, x)[0, 0], []
    for i, action in enumerate(mixer.choose(x)[0, :, :3].argmax(-1).tolist()):
        assert found[i].nonzero().flatten().tolist() == stack[-1:]
        stack = [[*stack, i], stack, stack[:-1]][action]
    assert found.sum() > 10
    assert_close(mixer.without_matrix(v, x)[0, 0], found @ v[0, 0])


@pytest.mark.parametrize("squash", [False, True])
def test_bilinear_multiplies_the_state_by_a_mix_of_matrices(squash):
    mixer, (*_, x) = made("bilinear", 7, batch=1, squash=squash)
    state, matrices = mixer.start, mixer.matrices.view(8, 48, 48)
    for choice in mixer.choose(x[0]):
        state = math.sqrt(48) * unit(state @ (choice[:, None, None] * matrices).sum(0))
        state = state.tanh() if squash else state
    assert_close(mixer(x)[0, -1], mixer.output(state))


@pytest.mark.parametrize("name", WITH_WEIGHTS)
def test_what_a_mixer_says_of_itself_is_so(name):
    mixer, (q, k, _, x) = made(name, 12)
    found = weights(mixer, q, k, x)
    assert not found.triu(1).any()
    assert bool(found.min() >= 0 and found.sum(-1).max() < 1 + 1e-9) == mixer.gives_shares


def reference(folder):
    try:
        file = distribution("fla-core").locate_file(f"fla/ops/{folder}/naive.py")
    except PackageNotFoundError:
        pytest.skip("`make test-lens` runs this")
    return runpy.run_path(str(file))  # Importing the package would need Triton.


def of_fla(mixer, q, k, v, x):
    """All of its plain references for that mixer, each a function of no arguments."""
    name = mixer.name

    def t(*each):
        return [y.transpose(1, 2) for y in each]

    if name == "forgetting":
        run = reference("forgetting_attn")["naive_forgetting_attn"]
        return [lambda: run(*t(q, k, v, mixer.log_keep(x))).transpose(1, 2)]
    if name == "stick_breaking":
        run = reference("stickbreaking_attn")["naive_stickbreaking_attn"]
        return [lambda: run(*t(q, k, v))[0].transpose(1, 2)]
    if name == "path":
        run, none = reference("path_attn")["naive_path_attn"], 0 * q[..., 0].detach()
        given = lambda: t(q, k, v, directions(mixer, x), mixer.beta(x), none)  # noqa: E731
        return [lambda: run(*given(), SIZE**-0.5).transpose(1, 2)]
    if name == "linear":
        run = reference("linear_attn")["naive_recurrent_linear_attn"]
        return [lambda: run(*t(F.elu(q) + 1, F.elu(k) + 1, v), normalize=True)[0].transpose(1, 2)]
    if name == "decay":
        found = reference("simple_gla")
        runs = [found[f"naive_{kind}_simple_gla"] for kind in ("recurrent", "chunk")]
        return [lambda f=f: f(*t(q, k, v, mixer.log_keep(x)))[0].transpose(1, 2) for f in runs]
    if name == "gla":
        run = reference("gla")["naive_recurrent_gla"]
        return [lambda: run(*t(q, k, v, mixer.log_keep(x)))[0].transpose(1, 2)]
    if name == "kda":
        run = reference("kda")["naive_recurrent_kda"]
        given = lambda: t(unit(q), unit(k), v, mixer.log_keep(x), mixer.beta(x))  # noqa: E731
        return [lambda: run(*given(), scale=1)[0].transpose(1, 2)]
    if name == "gated_delta":
        found = reference("gated_delta_rule")
        runs = [found[f"naive_{kind}_gated_delta_rule"] for kind in ("recurrent", "chunk")]

        def gated(run):
            beta, g = t(mixer.beta(x), mixer.log_keep(x))
            return run(*t(unit(q), unit(k), v), beta=beta, g=g, scale=1)[0].transpose(1, 2)

        return [lambda f=f: gated(f) for f in runs]
    runs = [reference("delta_rule")[f"delta_rule_{kind}"] for kind in ("recurrence", "chunkwise")]
    return [lambda f=f: f(unit(q) * SIZE**0.5, unit(k), v, mixer.beta(x))[0] for f in runs]


@pytest.mark.parametrize("n", [32, 64, 256])
@pytest.mark.parametrize("name", [*WITH_STATE, "forgetting", "stick_breaking", "path"])
def test_it_equals_the_references_of_fla_core(name, n):
    mixer, (q, k, v, x) = made(name, n, dtype=torch.float32)
    for theirs in of_fla(mixer, q, k, v, x):
        assert_close(weights(mixer, q, k, x) @ v, theirs(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("n", [32, 256])
def test_delta_product_equals_the_reference_of_fla_core(n):
    run = reference("gated_delta_product")["naive_recurrent_gated_delta_product"]
    mixer, (*_, x) = made("delta_product", n, dtype=torch.float32)
    q, *steps = steps_of_a_token(mixer, x)
    k, v, beta = (y.flatten(1, 2) for y in steps)
    heads = run(q, k, v, None, beta, scale=1, cu_seqlens=None, num_householder=2)[0]
    expected = mixer.output(to_unit_rms(heads).flatten(2))
    assert_close(mixer(x, report=lambda weights: weights), expected, atol=1e-4, rtol=0)
