"""Machines against plain Python, and what is refused before any training."""

import itertools
import random
import shutil

import numpy as np
import pytest
from helpers import ROOT, random_machine, refused, report, succeeds

import signal_task
from signal_task import DIGITS, Config, Machine, make_task
from signal_task.tasks.rules.presets import RunningParity

pytestmark = pytest.mark.usefixtures("registries")
THREES = (ROOT / "examples/threes.yaml").read_text()


def subtracted(text):
    a, b = text.split("-")
    difference = int(a) - int(b)
    width = max(len(a), len(b))
    return str(difference) if difference >= 0 else f"{difference + 10**width:0{width}} borrow 1"


def shuffled_cards(text):
    cards = list("12345")
    for move in text:
        if move == "R":
            cards.append(cards.pop(0))
        else:
            i = "ABCD".index(move)
            cards[i], cards[i + 1] = cards[i + 1], cards[i]
    return "".join(cards)


BY_PYTHON = {
    "subtraction": subtracted,
    "division": lambda x: f"{int(x) // 7} remainder {int(x) % 7}",
    "running_parity": lambda x: "".join(str(x[: i + 1].count("1") % 2) for i in range(len(x))),
    "cycle_navigation": lambda x: str((x.count("R") - x.count("L")) % 5),
    "even_pairs": lambda x: "yes" if x[0] == x[-1] else "no",
    "s5": shuffled_cards,
}


def truth(task, text):
    return task.format_answer(task.answer(task.parse(text)))


@pytest.mark.parametrize("name", BY_PYTHON)
def test_each_preset_answers_as_python_does(name):
    task = make_task(signal_task.load_config(name))
    for length in (1, 2, 15):
        for prompt in task.sample_balanced(np.random.default_rng(0), 100, length):
            text = task.format(prompt)
            assert task.parse(text).tolist() == prompt.tolist()
            assert truth(task, text) == BY_PYTHON[name](text)


def test_subtraction_is_proved_and_right_far_beyond_training(subtraction_run):
    found, run = report("prove", subtraction_run), signal_task.open_run(subtraction_run)
    assert (found["verdict"], found["assumes"]) == ("proved", None) and "table" in found["equals"]
    assert run.generate(f"{3**900}-{7**400}") == str(3**900 - 7**400)
    assert run.generate(" 5 - 7") == "8 borrow 1"
    reads = [head.reads["this column, input 1"] > 0.2 for head in run.explain(100).heads]
    assert sorted(reads) == [False, True]


def test_a_table_trains_is_stored_and_is_proved_without_its_file(tmp_path):
    table = shutil.copy(ROOT / "examples/threes.yaml", tmp_path)
    flags = "--task", "machine", "--option", f"table={table}", "--savepath", tmp_path
    assert succeeds("train", *flags, "--steps", 600).count("chain of thought") == 1
    (tmp_path / "threes.yaml").write_text(THREES.replace("[r0]", "[r1]"))
    assert "has changed" in refused("train", "--resume", tmp_path / "version_0", *flags[2:4])
    (tmp_path / "threes.yaml").unlink()
    run = signal_task.open_run(tmp_path / "version_0")
    assert run.prove().verdict == "proved"
    assert [run.generate(f"{n:b}") for n in (3**80, 3**80 + 1)] == ["accept", "reject"]


@pytest.mark.parametrize(("old", "new", "cause"), [
    ("1: r2", "1: r3", "state 'r3' has no transitions"),
    ("1: r2", "0: r2", "duplicate key"),
    ("start: r0\n", "", "no start"),
    ("accept:", "acept:", "did you mean accept"),
])  # fmt: skip
def test_a_bad_table_gets_one_line(tmp_path, old, new, cause):
    (table := tmp_path / "table.yaml").write_text(THREES.replace(old, new))
    flags = "--task", "machine", "--option", f"table={table}", "--savepath", tmp_path / "runs"
    assert cause in refused("train", *flags) and not (tmp_path / "runs").exists()


@pytest.mark.parametrize(("inputs", "step", "cause"), [
    ((DIGITS,), lambda self, state, x: (0, 1 // x), r"step\(0, 0\) raises ZeroDivisionError"),
    ((DIGITS,), lambda self, state, x: (0, random.randrange(99)), "two different results"),
    ((DIGITS,), lambda self, state, x: (state + 1, 0), "limit of 100 symbols"),
    ((DIGITS,), lambda self, state, x: None, "next state and an output"),
    ((DIGITS,) * 4, lambda self, state, *x: (0, 0), "limit of 2,000,000 cases"),
])  # fmt: skip
def test_a_bad_machine_is_refused_before_training(tmp_path, inputs, step, cause):
    bad = type("Bad", (Machine,), {"name": "bad", "inputs": inputs, "start": 0, "step": step})
    with pytest.raises(ValueError, match=cause):
        signal_task.train(task=bad, savepath=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("seed", range(6))
def test_a_random_machines_cases_are_exactly_the_windows_of_its_inputs(seed):
    machine = random_machine(seed, states=3, symbols=2, inputs=1 + seed % 2, outputs=2 + seed)
    task = make_task(Config(task=machine))
    columns = np.array(list(itertools.product(range(task.choices), repeat=5)))
    real = task.windows_in(task.answer_kind.rows(task.prompts(columns)))
    assert {*map(tuple, real.reshape(-1, real.shape[-1]))} == {*map(tuple, task.windows())}
    text, state, outputs = task.format(task.prompts(columns)[-7]), 0, ""
    for column in zip(*text.split("|"), strict=True):
        state, output = machine.step(None, state, *map(int, column))
        outputs += str(output)
    assert truth(task, text) == outputs


def test_the_sampler_reaches_a_state_that_uniform_inputs_miss():
    class Lock(Machine):
        name, inputs, start = "lock", (DIGITS,), 0

        def step(self, state, digit):
            return (state + 1 if digit == 7 and state < 8 else 0), int(state == 8)

    task = make_task(Config(task=Lock))
    prompts = task.sample_balanced(np.random.default_rng(0), 200, task.max_len)
    assert sum("1" in truth(task, task.format(prompt)) for prompt in prompts) > 10


def test_a_rule_is_read_once_and_its_author_may_use_any_name():
    class Moore(Machine):
        name, inputs, start, lengths = "moore", ("01",), 0, (2, 3)
        outputs, table, symbols, written, label = {0: "even", 1: "odd"}, [0, 1], "x", 3, "y"

        def step(self, state, bit):
            return state ^ self.table[int(bit)], bit

        def finish(self, state):
            return self.outputs[state]

    task = make_task(Config(task=Moore))
    Moore.step = Moore.finish = None
    assert truth(task, "111") == "111 odd" and task.lengths == [2, 3]


def test_a_method_that_a_rule_would_ignore_is_refused():
    class Lying(RunningParity):
        name = "lying"

        def answers(self, prompts):
            return prompts

    with pytest.raises(ValueError, match="cannot define answers"):
        Config(task=Lying)


def test_a_tasks_defaults_give_way_to_the_users_settings():
    assert (Config(task="s5").pos_enc, Config(task="s5").heads) == ("clipped", 1)
    chosen = Config(task="s5", pos_enc="none", hidden=64, lr=0.01)
    assert (chosen.pos_enc, chosen.hidden, chosen.lr) == ("none", 64, 0.01)
