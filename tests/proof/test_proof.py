"""Never a false "proved"."""

import copy
import json
import math
import shlex
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import cli, python, report, untrained, with_model

import signal_task
from signal_task import Run, record
from signal_task.build import build_model
from signal_task.nn.model import EncoderLayer
from signal_task.proof.counting.bags import BagModel
from signal_task.proof.counting.gates import GateBounds
from signal_task.proof.prove import prove
from signal_task.proof.ranges import Range
from signal_task.registry import SCHEMES
from signal_task.tasks.simple.counting import Signal

SUMS = {"pos_enc": "marker", "readout": "sum"}


@pytest.fixture(scope="module")
def run(proved_run):
    return signal_task.open_run(proved_run)


@pytest.fixture
def small_budget(monkeypatch):
    for name, bags in [("FIRST_BAGS", 5000), ("MAX_BAGS", 20_000), ("MAX_BOXES", 5000)]:
        monkeypatch.setattr(f"signal_task.proof.counting.argument.{name}", bags)
    monkeypatch.setattr("signal_task.proof.counting.search.BAGS_A_LENGTH", 200)
    monkeypatch.setattr("signal_task.proof.counting.real.LENGTHS", (30, 300))


def changed(run, task=None, **settings):
    """The same weights in a model of their own, under other settings or another task."""
    config = replace(run.config, **settings)
    model = build_model(config, task or run.task).eval().requires_grad_(False)
    model.load_state_dict(run.model.state_dict(), strict=False)
    return Run(replace(run.checkpoint, model=model, config=config, task=task or run.task))


def sharpened(run, factor, **settings):
    """Its scores times `factor`, through projections that change nothing else."""
    twin = changed(run, heads=1, **settings)
    attention = twin.model.encoder.layers[0].attention
    for part in (attention.query, attention.key, attention.value, attention.final_fc_layer):
        torch.nn.init.eye_(part.weight)
    attention.final_fc_layer.bias.zero_(), attention.query.weight.mul_(factor)
    return twin


def stored(run, model, path, **settings):
    content = torch.load(run.checkpoint.path, weights_only=True)
    content["state_dict"] = {f"model.{k}": v for k, v in model.state_dict().items()}
    content["config"] |= settings
    torch.save(content, path)
    return path


@torch.no_grad()
def wrong_in_a_search(model, task, longest=1e12):
    """On counts of every magnitude, by the model's equations written out again: no part of the
    prover is used. Row 0 is the signal, and rows 1 to 3 stand for all the As, Bs and Cs."""
    rng, shape = np.random.default_rng(1), (4000, 3)
    counts = ((longest / 3) ** rng.random(shape) * (rng.random(shape) < 0.8)).astype(np.int64)
    counts = torch.tensor(counts[counts.sum(1) > 0])
    signals = torch.tensor(rng.integers(3, size=(len(counts), 1)))
    model = copy.deepcopy(model).double()
    (layer,), letters = model.encoder.layers, model.encoder.embed.weight
    x = torch.cat(
        [letters[signals] + model.encoder.scheme.marks, letters.expand(len(counts), -1, -1)], 1
    )
    times = torch.cat([torch.ones_like(signals), counts], 1).double()[:, None]
    q, k, v = (part[:, 0] for part in layer.attention.to_heads(x, x, x))
    scores = q @ k.mT / x.size(-1) ** 0.5
    scores = scores * times.sum(-1, keepdim=True).log() if layer.attention.log_length else scores
    x = layer.attention_norm(x + (scores + times.log()).softmax(-1) @ v)
    x = layer.feed_forward_norm(x + layer.narrow(layer.widen(x).relu()))
    said = (times @ (x @ model.decoder.queries.T > 0).double())[:, 0]
    return bool((said != counts.gather(1, signals)).any())


def test_the_preset_is_proved(run):
    found = report("prove", run.path)
    assert (found["verdict"], found["proved_up_to"]) == ("proved", None)
    assert found["enumerated"]["bags"] == 3 * (math.comb(67, 3) - 1)
    assert (found["bounded"]["shortest"], found["bounded"]["up_to"]) == (65, None)
    assert found["margin"] == min(found[part]["margin"] for part in ("enumerated", "bounded")) > 0


@pytest.mark.filterwarnings("ignore:this model never trained")
def test_a_proved_model_is_right_on_real_inputs_of_20_000_letters(run):
    rng = np.random.default_rng(0)
    for signal, counts in [(1, [7000, 6000, 7000]), (0, [1, 19_999, 0]), (2, [1, 0, 19_999])]:
        tokens = [signal, *rng.permutation(np.repeat(range(3), counts))]
        assert run.model.predict(tokens).tolist() == [counts[signal]]


def test_soft_gates_are_proved_up_to_a_length_and_never_beyond(run, tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.proof.counting.real.LONGEST_RUN", 100)  # to replay it as a bag
    soft = signal_task.open_run(stored(run, run.model, tmp_path / "x.ckpt", round_gates=False))
    assert repr(soft.prove(up_to=500)).startswith("proved: right on every input of up to 500")
    result = cli("prove", "--ckpt", soft.path, "--json")
    found = json.loads(result.out)
    bag = found["counterexample"]
    assert (result.code, found["verdict"]) == (1, "refuted")
    assert bag["truth"] == [bag["counts"][bag["signals"]]] != bag["prediction"]
    assert str(bag["prediction"][0]) in python(*shlex.split(found["replay"])[1:]).out
    assert not soft.prove(up_to=sum(bag["counts"].values()))


def test_a_short_counterexample_replays_in_test_py(run, tmp_path):
    model = untrained(**SUMS, hidden=32)[0]
    result = cli("prove", "--ckpt", stored(run, model, tmp_path / "x.ckpt"))
    assert result.code == 1 and "confirmed on" in result.out
    example = report(
        "test", tmp_path / "x.ckpt", "--input", shlex.split(result.out.splitlines()[-1])[-1]
    )
    assert example["example"]["prediction"] != example["example"]["truth"]


def test_a_model_that_sees_order_is_unsupported(tiny_run):
    result = cli("prove", "--ckpt", tiny_run)
    assert (
        result.code == 1 and "unsupported: with learned" in result.out and "test.py" in result.out
    )


def test_damage_to_the_weights_is_never_proved_if_a_search_finds_it(run, small_budget):
    verdicts, noise = [], torch.Generator().manual_seed(0)
    for size in np.geomspace(0.01, 0.5, 14):
        model = copy.deepcopy(run.model)
        for weight in model.parameters():
            weight.data += size * weight.data.std() * torch.randn(weight.shape, generator=noise)
        verdicts.append(prove(model, run.task, run.config).verdict)
        assert verdicts[-1] != "proved" or not wrong_in_a_search(model, run.task)
    assert {"proved", "refuted"} <= set(verdicts)


def test_a_fault_that_shows_only_at_great_length(run, small_budget):
    """With a constant in place of log(length), a large enough crowd drowns the signal."""
    twin = sharpened(run, 5, log_length=False)
    assert not wrong_in_a_search(twin.model, run.task, 1000) and wrong_in_a_search(
        twin.model, run.task
    )
    assert twin.prove(up_to=1000).verdict == "proved"
    found = twin.prove()
    assert found.verdict == "refuted" and found.counterexample.length > 1000


def test_a_fault_beyond_any_search_is_undecided(run, small_budget):
    found = sharpened(run, 100, log_length=False).prove()
    assert found.verdict == "undecided" and found.proved_up_to >= 1000 and "budget" in found.reason


@torch.no_grad()
def test_an_exponent_just_above_zero_is_named(small_budget):
    """A model built by hand. For an A, a crowd of As gains on the signal B as n ^ 0.0025, so the
    model is right on every bag that can be tried, and wrong at about 10 ^ 240 letters."""
    model, task = untrained(
        **SUMS, round_gates=True, log_length=True, vocab_size=2, hidden=5, heads=1, norm="none"
    )
    for weight in model.parameters():
        weight.zero_()
    letter, mark, read, gate, one = range(5)  # the dimensions
    layer, encoder = model.encoder.layers[0], model.encoder
    attention, root = layer.attention, math.sqrt(5)
    encoder.embed.weight[:, letter], encoder.embed.weight[:, one] = torch.tensor([1, -1]), 1
    encoder.scheme.marks[0, mark] = 1
    attention.key.weight.copy_(torch.eye(5)), attention.final_fc_layer.weight.copy_(torch.eye(5))
    attention.query.weight[mark, one] = 3 * root
    attention.query.weight[letter, [letter, one]] = 2.0025 * root / 4
    attention.value.weight[read, letter] = 1
    layer.widen.weight[:2, [letter, read]], layer.widen.bias[:2] = torch.tensor([[1.0], [-1]]), -1.5
    layer.narrow.weight[gate, :2], layer.narrow.bias[gate] = 10, -1
    model.decoder.queries[0, [gate, mark]] = torch.tensor([1.0, -100])
    found = prove(model, task, task.config)
    assert (found.verdict, found.proved_up_to) == ("undecided", 10**12)
    assert "for A after B, 1 + s_k − s_a is +0.0025 where k is A and a is signal 1" in found.reason


def edit_a_tap(model):
    model.encoder.layers[0].attended = torch.nn.Linear(32, 32)


@pytest.mark.parametrize(("edit", "named"), [
    (edit_a_tap, "layers.0 is not as the config builds it"),
    (lambda m: m.encoder.embeddings.register_forward_hook(lambda *_: None), "embeddings is not"),
    (lambda m: m.register_forward_pre_hook(lambda *_: None), "the model is not"),
    (lambda m: setattr(m.encoder.scheme, "rotate", lambda x: x), "scheme is not"),
    (lambda m: setattr(m.encoder, "causal", True), "encoder is not"),
    (lambda m: setattr(m.decoder, "SHARPNESS", -1), "decoder is not"),
    (lambda m: setattr(m.encoder.embed, "max_norm", 0.1), "embed is not"),
    (lambda m: setattr(m.decoder, "_compiled_call_impl", print), "decoder is not"),
    (lambda m: m.encoder.layers.append(m.encoder.layers[0]), "layers is not"),
    (lambda m: m.half(), "number format"),
    (lambda m: m.decoder.queries.fill_(math.nan), "decoder.queries hold NaN"),
])  # fmt: skip
def test_only_the_model_that_the_config_builds_is_let_in(run, edit, named):
    twin = changed(run)
    edit(twin.model)
    found = twin.prove()
    assert found.verdict == "unsupported" and named in found.reason
    with pytest.raises(ValueError, match=named):
        twin.predict_bag("A", {"A": 3})


def test_compiling_changes_no_verdict_and_other_wrappers_and_global_hooks_do(run, small_budget):
    inside, wrapped = changed(run), torch.compile(changed(run).model, backend="eager")
    inside.model.compile(backend="eager")
    assert inside.prove() and Run(replace(run.checkpoint, model=wrapped)).prove()
    wrapped.register_forward_hook(lambda *_: None)
    assert "wrapper" in Run(replace(run.checkpoint, model=wrapped)).prove().reason
    with torch.nn.modules.module.register_module_forward_hook(lambda *_: None):
        assert "hooks" in run.prove().reason


def test_a_scheme_of_ones_own_is_unsupported_even_under_our_name(run, monkeypatch):
    class Sly(SCHEMES["marker"]):
        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.vectors = lambda x: self.marks * (torch.arange(x.size(1)) % 5000 == 0)[:, None]

    monkeypatch.setitem(SCHEMES, "marker", Sly)
    assert with_model(run, build_model(run.config, run.task)).prove().verdict == "unsupported"


def test_the_bounds_run_the_layers_own_code(run, small_budget, monkeypatch):
    forward = EncoderLayer.forward
    monkeypatch.setattr(EncoderLayer, "forward", lambda *given: torch.clone(forward(*given)))
    assert "do not reach through clone" in run.prove().reason


def test_weights_that_overflow_in_float32_are_never_proved(run, small_budget):
    twin = changed(run)
    twin.model.encoder.embed.weight.mul_(2.0**70), twin.model.encoder.scheme.marks.mul_(2.0**70)
    found = twin.prove()
    assert found.verdict == "undecided" and "NaN" in found.reason and not found.proved_up_to
    assert twin.evaluate_lengths([300], samples=5)[0].every_input is None


def own_task(run, label, **more):
    return type("Own", (Signal,), {"label": label, "counted": Signal.counted} | more)(run.config)


@pytest.mark.parametrize("label", [
    lambda task, t: np.minimum(Signal.label(task, t), 255),
    lambda task, t: Signal.label(task, t) % 2**16,
    lambda task, t: Signal.label(task, t[:, :1000]),
    lambda task, t: Signal.label(task, t) + [[task.format(row) == "CABBACA"] for row in t],
])  # fmt: skip
def test_a_false_declaration_is_never_proved(run, small_budget, label):
    found = changed(run, own_task(run, label)).prove()
    assert not found and not found.proved_up_to and "label" in found.reason


def test_a_right_model_is_not_refuted_by_a_false_declaration(run, small_budget):
    def label_bags(task, signals, counts):
        return np.einsum("bos,bs->bo", task.counted(signals), counts) + (
            counts.sum(1, keepdims=True) == 17
        )

    found = changed(run, own_task(run, Signal.label, label_bags=label_bags)).prove()
    assert found.verdict == "unsupported" and "at length 17" in found.reason


def test_a_task_of_ones_own_is_proved_on_a_stated_assumption(run, small_budget):
    found = changed(run, own_task(run, Signal.label)).prove()
    assert found and "declaration" in found.assumes and "assumes:" in repr(found)
    assert run.prove().assumes is None


def test_a_large_alphabet_is_refused():
    model, task = untrained(task="parity", vocab_size=1000)
    assert "limited to 128 symbols" in prove(model, task, task.config).reason


def test_the_bounds_stand_in_for_listing_only_where_no_bag_is_wrong(run, monkeypatch):
    for twin in (run, sharpened(run, 1, log_length=False)):
        found = []
        for bags in (0, 10**9):
            monkeypatch.setattr("signal_task.proof.counting.every_input.BOUNDED_FROM", bags)
            found.append(twin.evaluate_lengths([200], samples=1)[0].every_input)
        assert found[0] == found[1] and bool(found[0].wrong_bags) == (twin is not run)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", [
    {"log_length": True}, {}, {"heads": 2, "log_length": True}, {"num_signals": 2, "vocab_size": 2},
    {"num_enc_layers": 0}, {"norm": "pre", "activation": "gelu", "dropout": 0.5, "heads": 2},
    {"norm": "none", "mlp_ratio": 0, "log_length": True},
])  # fmt: skip
@torch.no_grad()
def test_the_boxes_hold_the_attention_and_the_gates_of_real_inputs(settings, seed):
    model, task = untrained(**SUMS | settings, seed=seed, hidden=8, embed_std=1 + seed)
    bounds = GateBounds(BagModel(model), task, 12, math.inf if seed else 80)
    boxes, rng, front = bounds.whole(), np.random.default_rng(seed), task.signals
    for _ in range(8 * len(model.encoder.layers)):
        boxes = bounds.halves(boxes)
    low, high = bounds.margins(boxes)
    for length in (12, 13, 80):
        tokens = torch.tensor(task.sample_balanced(rng, 12, length))
        values = record(model.double(), tokens)[1]
        kinds = torch.cat([torch.arange(front).expand(12, -1), front + tokens[:, front:]], 1)
        for row, place in [(row, place) for row in range(12) for place in (0, front, -1)]:
            number = sum(int(x) * len(task.symbols) ** i for i, x in enumerate(tokens[row, :front]))
            inside = boxes.case == number * bounds.kinds + kinds[row, place]
            if model.encoder.layers:
                looks = values["encoder.layers.0.attention.weights"][row, :, place]
                shares = looks @ torch.eye(bounds.kinds).double()[kinds[row]]
                shares = shares.clamp(max=1)  # the sum can round up
                inside &= ((boxes.low <= shares) & (shares <= boxes.high)).flatten(1).all(1)
            opens = (tokens[row, :front] == tokens[row, place]) & (place != 0)
            gates = values["decoder.attention.scores"][row, 0, :, place]
            margin = torch.where(opens, gates, -gates).min()
            assert inside.any() and ((low <= margin) & (margin <= high))[inside].all()


@pytest.mark.parametrize("size", [1e-3, 0.05, 0.5, 5])
@torch.no_grad()
def test_each_step_of_the_interval_arithmetic_holds_sampled_points(size):
    torch.manual_seed(0)
    norm, linear = torch.nn.LayerNorm(6).double(), torch.nn.Linear(6, 6).double()
    norm.weight.normal_(), norm.bias.normal_()
    centre, directions = torch.randn(50, 6).double(), size * torch.randn(50, 3, 6).double()
    noise = size * torch.rand(50, 6).double() / 10
    t, u = ((1.5 * torch.randn(400, 50, n)).clamp(-1, 1).double() for n in (3, 6))  # corners too
    x, held = (
        centre + (t[..., None] * directions).sum(2) + u * noise,
        Range(centre, directions, noise),
    )
    for on_points, on_range in [
        (norm, norm),
        (torch.relu, Range.relu),
        (torch.nn.GELU(), torch.nn.GELU()),
        (lambda x: x + linear(x).relu(), lambda r: r + linear(r).relu()),
        (norm, norm),
    ]:
        x, held = on_points(x), on_range(held)
        low, high = held.bounds()
        assert ((low <= x) & (x <= high)).all()
    assert size > 0.01 or (high - low).median() < 0.05  # and the bounds are of some use
