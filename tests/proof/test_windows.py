"""The argument from windows is sound: its cases cover real inputs, and its bounds hold them."""

import copy
import math

import mpmath
import numpy as np
import pytest
import torch
from exact import apply, encoded, exact, stretch
from helpers import ROOT, random_machine, untrained, with_model

import signal_task
from signal_task import Config, make_task
from signal_task.proof.windows.bounds import WindowBounds

pytestmark = pytest.mark.usefixtures("registries")
LAYERS = [{}, {"norm": "pre", "activation": "gelu"}, {"norm": "none"}]


def rows_of(task, length, size=12, seed=0):
    rng = np.random.default_rng(seed)
    crowds = task.prompts(np.repeat(rng.integers(task.choices, size=(2, 1)), length, 1))
    drawn = [sample(rng, size, length) for sample in (task.sample, task.sample_balanced)]
    return task.answer_kind.rows(np.concatenate([*drawn, crowds]))


def aimed(seed, **settings):
    """An untrained model whose heads lean so little towards the slots that rivals matter."""
    model, task = untrained(pos_enc="clipped", hidden=6, heads=3, seed=seed, **settings)
    scheme, slots = model.requires_grad_(False).encoder.scheme, list(set(task.slots.values()))
    scheme.table *= 0.1
    for head, row in enumerate(scheme.table):
        row[scheme.offsets().index(slots[head % len(slots)])] += 0.2
    return model, task


@pytest.mark.parametrize("settings", [
    {"task": "addition"}, {"task": "subtraction"}, {"task": "division"}, {"task": "even_pairs"},
    {"task": "multiplication"}, {"task": "multiplication", "options": {"base": 2}},
    {"task": "multiplication", "options": {"base": 3}},
], ids=str)  # fmt: skip
def test_every_window_of_real_inputs_is_a_case(settings):
    task = make_task(Config(**settings))
    cases = set(map(tuple, task.windows().tolist()))
    for length, size in [(1, 300), (2, 2000), (3, 1000), (12, 20)]:
        real = task.windows_in(rows_of(task, length, size))
        assert set(map(tuple, real.reshape(-1, real.shape[-1]).tolist())) <= cases


@pytest.mark.parametrize("seed", range(9))
@torch.no_grad()
def test_the_bounds_hold_the_real_attention_and_logits(seed):
    random_machine(seed, states=2 + seed, inputs=1 + seed % 2, outputs=2 + seed)
    own = {0: {"task": "addition"}, 1: {"task": "multiplication", "options": {"base": 3}}}
    model, task = aimed(seed, **own.get(seed, {"task": "drawn"}), **LAYERS[seed % 3])
    bounds, updates, widest = (
        WindowBounds(model.double(), task, task.answer_kind.first(2) + 1, math.inf),
        [],
        0,
    )
    model.encoder.layers[0].attention.register_forward_hook(lambda *x: updates.append(x[2]))
    for length in (2, 3, 7):
        rows, first = rows_of(task, length, 3), task.answer_kind.first(length)
        logits = model(torch.tensor(rows))[:, first:].flatten(0, 1)
        update = updates[-1][:, first:].flatten(0, 1)
        windows = bounds.as_read(torch.tensor(task.windows_in(rows)).flatten(0, 1))
        shares = bounds.rival_shares(windows)
        for held in (bounds.box(windows), bounds.finer(windows, 0 * shares, shares)):
            for (low, high), real in [
                (held.bounds(), update),
                (bounds.logits(windows, held).bounds(), logits),
            ]:
                assert ((low <= real) & (real <= high)).all()
                widest = max(widest, (high - low).max())
        # With the model's own choice as the right token, some margins are positive.
        windows[:, -1], top = logits.argmax(1), logits.topk(2).values
        assert (bounds.margins(windows) <= top[:, 0] - top[:, 1]).all()
    assert widest > 1e-3


@pytest.mark.parametrize("layer", LAYERS, ids=str)
@torch.no_grad()
def test_the_bounds_hold_exact_logits_at_every_magnitude(layer):
    finite = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        model, task = aimed(seed, task="running_parity", **layer)
        table = model.encoder.scheme.table.clone()
        stretch(model, rng)
        model.encoder.scheme.table.copy_(table * 10 ** rng.uniform(0, 4))
        bounds, rows = (
            WindowBounds(model, task, task.answer_kind.first(3) + 1, math.inf),
            rows_of(task, 3, 1, seed)[:1],
        )
        window = bounds.as_read(torch.tensor(task.windows_in(rows))[0, -1:])
        low, high = bounds.logits(window, bounds.box(window)).bounds()
        scheme, n = model.encoder.scheme, rows.shape[1]
        entries = scheme.entries(*[torch.tensor(task.position_ids(rows))] * 2)[-1]
        bias = 16 * exact(scheme.table[:, entries]) * mpmath.log(n)
        x = exact(model.encoder.embed.weight[rows[0]])
        out = encoded(model.encoder, x, n - 1, lambda scores, bias=bias: scores + bias)
        logits = apply(model.decoder.classify, out)
        low, high = low[0].nan_to_num(-math.inf), high[0].nan_to_num(math.inf)
        assert ((exact(low) <= logits) & (logits <= exact(high))).all(), seed
        finite += int((high - low).isfinite().all())
    assert finite > 7


def damaged(run, seed):
    """Noise of some size on all weights, or on one tensor; or narrower gaps between exponents."""
    model, rng = copy.deepcopy(run.model).requires_grad_(False), np.random.default_rng(seed)
    weights, size = list(model.parameters()), 10 ** rng.uniform(-1, 0.5)
    for weight in weights if seed % 3 == 0 else [weights[rng.integers(len(weights))]]:
        weight += size * weight.std() * torch.tensor(rng.normal(size=weight.shape))
    if seed % 3 == 2:
        model.encoder.scheme.table *= rng.uniform(0.05, 0.4)
    return model


@pytest.mark.parametrize("name", ["addition_run", "subtraction_run", "binary_run", "drawn"])
@torch.no_grad()
def test_no_damaged_model_with_a_wrong_answer_is_proved(request, tmp_path, name):
    if name == "drawn":
        run = signal_task.train(task=random_machine(0), steps=400, savepath=tmp_path, heatmaps=0)
    else:
        run = signal_task.open_run(request.getfixturevalue(name))
    task, wrong = run.task, 0
    for seed in range(24):
        model, rows = damaged(run, seed), rows_of(task, task.answer_kind.length(110), 4, seed)
        windows = torch.tensor(task.windows_in(rows))
        missed = model(torch.tensor(rows))[:, -windows.size(1) :].argmax(-1) != windows[..., -1]
        if not missed.any():
            continue
        wrong += 1
        bounds = WindowBounds(model, task, task.answer_kind.first(2) + 1, math.inf)
        assert (bounds.margins(bounds.as_read(windows[missed])) < 0).all()
        if wrong <= 4:
            proof = with_model(run, model).prove()
            assert (proof.verdict, proof.confirmed) == ("refuted", True)
            found = proof.counterexample
            written = with_model(run, model).example(found.text, maps=False).written
            assert written.right is False and found.prediction != found.truth
    assert 4 <= wrong < 24


@pytest.mark.parametrize("reads", [[(0, -1), (-1, 0)], [(0, -1), (-1, -1), (-1, 0), (-1, 1)]])
def test_the_windows_that_a_grid_leaves_out_are_in_no_grid(reads):
    table = np.random.default_rng(0).integers(3, size=[3] * len(reads))
    parts = {"name": "grid", "values": range(3), "reads": reads, "cell": lambda _, *x: table[x]}
    task = make_task(Config(task=type("Grid", (signal_task.GridTask,), parts)))
    for length in (1, 2, 6):
        columns = np.indices([3] * length).reshape(length, -1).T
        real = task.windows_in(task.answer_kind.rows(task.prompts(columns)))
        assert {*map(tuple, real.reshape(-1, real.shape[-1]))} <= {*map(tuple, task.windows())}


@pytest.mark.slow
def test_a_users_cellular_automaton_is_proved(tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    signal_task.load_plugin(ROOT / "examples/rule110.py")
    run = signal_task.train(task="rule110", savepath=tmp_path, heatmaps=0)
    proof = run.prove()
    assert (proof.verdict, proof.assumes) == ("proved", None)
    rows = ["0" * 19 + "1"]
    for _ in range(20):
        padded = f"0{rows[-1]}0"
        rows.append("".join("01110110"[int(padded[i : i + 3], 2)] for i in range(20)))
    assert run.generate(rows[0]) == "|".join(rows[1:])
    assert run.generate("0001") in run.task.question
