"""Turing machines, against a simulator that shares nothing with ours."""

import copy
import itertools
import re

import numpy as np
import pytest
import torch
from helpers import ROOT, random_turing, report, succeeds, true_text, with_model

import signal_task
from signal_task import TuringMachine, load_config, make_task
from signal_task.config.resolve import as_config

BEAVER = "1RB1LB_1LA0LC_1RZ1LD_1RD0RA"


def simulated(notation, text, steps=100):
    """The answer, or None if the machine has not halted by then."""
    rows = dict(zip("ABCDEFGHIJKLMNO", notation.split("_"), strict=False))
    head, state, tape = max(0, text.find("@")), "A", dict(enumerate(text.replace("@", "")))
    for _ in range(steps + 1):
        does = rows.get(state, "---" * 10)[3 * int(tape.get(head, 0)) :][:3]
        if does == "---":
            cells = "".join(tape[place] for place in sorted(tape))
            return f"{state}: {cells.strip('0')}".strip()
        tape[head], head, state = does[0], head + (1 if does[1] == "R" else -1), does[2]
    return None


@pytest.mark.parametrize("seed", range(8))
def test_the_cases_are_the_windows_of_short_lines_and_hold_long_runs(registries, seed):
    task = make_task(as_config({"task": random_turing(seed)}))
    cases, found = set(map(tuple, task.windows().tolist())), set()
    for length in range(1, 7):
        choices = range(length), range(len(task.table.states)), *[range(task.choices)] * length
        heads, states, *cells = np.array([*itertools.product(*choices)]).T
        rows = task.answer_kind.rows(task.prompts(np.transpose(cells), heads, states))
        found |= set(map(tuple, task.windows_in(rows).reshape(-1, 5).tolist()))
    # The others have a shifted line above them, whose cells we do not restrict.
    assert found <= cases
    assert all(task.tokens.is_marked(np.array(x[:4])).any() for x in cases - found)
    for prompt in task.sample_balanced(np.random.default_rng(seed), 20, 1 + seed):
        text = np.array([[*prompt, *task.answer_kind.true_answer(prompt, 600)]])
        assert set(map(tuple, task.tokens.windows_in(text, len(prompt) - 1)[0].tolist())) <= cases


def test_the_busy_beaver_is_proved_and_runs_as_the_simulator_does(turing_run):
    run = signal_task.open_run(turing_run)
    assert run.prove() and run.generate("") == simulated(BEAVER, "", 107) == "Z: 10" + "1" * 12
    assert simulated(BEAVER, "", 106) is None
    for text in ("1", "11@011", "10@", "0110100110010110"):
        expected = simulated(BEAVER, text, 60)
        said = run.with_max_tokens(1500).generate(text)
        assert said == expected or (
            expected is None and said == true_text(run.with_max_tokens(1500).task, text)
        )
    shown = succeeds(
        "test", "--ckpt", turing_run, "--input", "", "--max_tokens", 99, "--samples", 3
    )
    assert re.search(r"1 +1 \[0\] +B", shown) and "no halt within 99 tokens" in shown
    found = report("test", turing_run, "--max_tokens", 200, "--samples", 5)
    assert "runs from the empty tape and random tapes of 20 cells" in str(found)


def damages():
    def edit(name, change):
        return lambda model: change(dict(model.named_parameters())[name])

    return [
        edit("encoder.scheme.table", lambda table: table[:, 0].copy_(table.amax(1) - 0.05)),
        edit("encoder.scheme.table", lambda table: table[:, 17].copy_(table.amax(1) + 0.05)),
        edit("decoder.classify.bias", lambda bias: bias[-1].sub_(40)),  # It never halts.
        edit("encoder.embed.weight", lambda rows: rows[3].copy_(rows[2])),
    ]


@pytest.mark.parametrize("damage", damages())
@torch.no_grad()
def test_no_damaged_model_is_proved(turing_run, damage, monkeypatch):
    for name, value in [("MAX_TOKENS", 5000), ("FIRST_TOKENS", 5000), ("SEARCHED_TOKENS", 5000)]:
        monkeypatch.setattr(f"signal_task.proof.windows.argument.{name}", value)
    monkeypatch.setattr("signal_task.proof.windows.argument.LONGEST_ROW", 40)
    run = signal_task.open_run(turing_run)
    damage(model := copy.deepcopy(run.model))
    proof = with_model(run, model).prove()
    assert proof.verdict == "refuted" or "must follow" in proof.reason


@torch.no_grad()
def test_a_refutation_names_the_first_wrong_token_and_not_how_a_cut_run_ends(turing_run):
    run = signal_task.open_run(turing_run)
    model = copy.deepcopy(run.model)
    model.decoder.classify.bias[-1] += 1000  # It stops at once.
    wrong = with_model(run, model).prove().counterexample
    # State A writes a 1. From a 1 it leaves on the left, and the shifted line opens with its head.
    first = {"0": "1", "1": "B:0*"}[wrong.text]
    assert wrong.prediction.endswith(" as token 1") and wrong.truth == f"{first} as token 1"


def test_a_class_and_our_yaml_add_one(registries):
    class AddOne(TuringMachine):
        name, symbols, start = "add_one", "01", "seek"

        def step(self, state, symbol):
            if state == "seek":
                return ("_", "L", "carry") if symbol == "_" else (symbol, "R", "seek")
            if state == "carry":
                return ("0", "L", "carry") if symbol == "1" else ("1", "S", "done")

    for settings in ({"task": "add_one"}, {"machine": ROOT / "examples/add_one.yaml"}):
        task = make_task(as_config(settings))
        assert [true_text(task, f"{n:b}") for n in range(40)] == [
            f"done: {n + 1:b}" for n in range(40)
        ]
        assert task.format(task.parse("10@_1")) == "10@_1" and true_text(task, "") == "done: 1"


def test_the_universal_preset_has_15_states_and_2_symbols():
    config = load_config("universal")
    task, rng = make_task(config), np.random.default_rng(0)
    assert (len(task.table.states), len(task.table.symbols)) == (15, 2)
    texts = map(task.format, task.sample_balanced(rng, 300, 8))
    halting = {x: answer for x in texts if (answer := simulated(config.machine, x))}
    assert len(halting) > 10 and all(true_text(task, x) == answer for x, answer in halting.items())


def test_a_recipes_options_survive_the_users_own():
    config = as_config({"machine": ROOT / "examples/add_one.yaml", "alphabet": "0"})
    assert config.options["reach"] == 3
