"""Labels that do not count, generating, and the heads of an induction model."""

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from helpers import TINY, batches_of, code_of, curve, greedy, refused, report, succeeds, tiny
from playwright.sync_api import expect
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

import signal_task
from signal_task import Config, NextTokenTask, SignalData, SignalModule, Task, make_task, record
from signal_task.analysis.generating import generate
from signal_task.registry import TASKS
from signal_task.views.circuits import circuit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice
PROMPT = "QRSTABCDEUVWXYZA"


@pytest.fixture(scope="module", autouse=True)
def own_tasks():
    before = dict(TASKS)
    exec(code_of("docs/extending.md"), {"__name__": __name__})

    class Gappy(Task):
        """Each symbol after an A; an input with no A has nothing to score."""

        name, per_position, classes = "gappy", True, 3

        def label(self, tokens):
            return np.where(np.roll(tokens, 1, 1) == 0, tokens, -100)

    yield
    TASKS.clear(), TASKS.update(before)


@pytest.fixture(scope="module")
def halfway(tmp_path_factory):
    """Right on some prompts and wrong on others."""
    config = tiny(
        task="distinct", min_len=1, hidden=16, heads=2, steps=120, holdout=0.3, heatmaps=1
    )
    return signal_task.train(config, savepath=tmp_path_factory.mktemp("halfway"), verbose=False)


@pytest.fixture(scope="module")
def induction(induction_run):
    return signal_task.open_run(induction_run)


def test_ignored_labels_are_left_out_of_every_score(tmp_path):
    run = signal_task.train(config := tiny(task="gappy"), savepath=tmp_path, verbose=False)
    tokens = torch.cartesian_prod(*[torch.arange(3)] * 4)
    labels, logits = torch.tensor(run.task.label(tokens.numpy())), run.model(tokens)
    pairs = [
        [a == b for a, b in zip(*rows, strict=True) if b >= 0]
        for rows in zip(logits.argmax(-1).tolist(), labels.tolist(), strict=True)
    ]
    expected = {
        "loss": F.cross_entropy(logits.mT, labels).item(),
        "accuracy": np.mean([all(row) for row in pairs if row]),
        "token_accuracy": np.mean([x for row in pairs for x in row]),
    }
    found = report("test", run.path, "--plot", tmp_path)
    assert found["inputs"] == 81 - 16 and {k: found[k] for k in expected} == pytest.approx(expected)
    tester = pl.Trainer(logger=False, enable_progress_bar=False)
    (logged,) = tester.test(SignalModule.load_from_checkpoint(run.path), SignalData(config))
    assert logged == pytest.approx({f"{k}/test": v for k, v in expected.items()})
    assert run.explain(2000).accuracy == pytest.approx(expected["accuracy"])
    assert "Truth:       -, 1, -, -" in succeeds("test", "--ckpt", run.path, "--input", "ABCC")


@pytest.mark.parametrize("readout", ["classify", "sum"])
def test_a_batch_with_nothing_to_score_changes_nothing(readout):
    module = SignalModule(tiny(readout=readout))
    tokens, labels = batches_of(tiny(), 1)[0]
    mixed = torch.cat([tokens, tokens]), torch.cat([labels, 0 * labels - 100])
    assert module.training_step(mixed).item() == pytest.approx(
        module.training_step((tokens, labels)).item()
    )
    empty = DataLoader(TensorDataset(tokens, 0 * labels - 100), 16)
    fitter = pl.Trainer(
        max_steps=2, logger=False, enable_checkpointing=False, enable_progress_bar=False
    )
    fitter.fit(module, empty, empty)
    assert fitter.callback_metrics["loss/train"] == 0 and "loss/val" not in fitter.callback_metrics
    assert all(weight.isfinite().all() for weight in module.parameters())


def test_the_shift_the_padding_and_the_mask():
    task = make_task(Config(task="distinct", max_len=3))
    (row,) = rows = task.answer_kind.rows(task.parse("BBA")[None])
    assert "".join(task.class_names[x] for x in row) == "BBA=BA."
    assert task.answer_kind.labels(rows).tolist() == [[-100, -100, -100, 1, 0, 4, -100]]


def test_the_quick_score_and_generate_equal_greedy_decoding(halfway):
    model, task, wrong = halfway.model, halfway.task, 0
    for prompt in task.source.numbered(np.arange(0, 81), task.max_len):
        said = greedy(model, task, prompt)
        assert generate(model, task, prompt) == said
        wrong += said != [*dict.fromkeys(prompt), 4]
    score = halfway.evaluate()
    assert 0 < wrong == score.errors < 81 and 0 < score.held_out.inputs < 81
    for failure in score.failures:
        said = greedy(model, task, task.parse(failure.input))
        assert said[: len(failure.prediction)] == failure.prediction
    assert curve(halfway.path, "token_accuracy/val_held_out")


def test_induction_prompts_can_be_known_and_the_distance_varies():
    task, distances = make_task(Config(task="induction", vocab_size=8, max_len=12)), set()
    for prompt in task.sample(np.random.default_rng(0), 300, 12).tolist():
        start = prompt.index(prompt[-1])
        assert task.answer(np.array(prompt)) == prompt[start + 1 : start + 5]
        assert all(prompt[:-1].count(x) == 1 for x in prompt[start : start + 5])
        distances.add(11 - start)
    assert distances == set(range(5, 12))


def test_explain_names_the_circuit_and_draws_it_forming(induction, tmp_path):
    assert induction.generate(PROMPT) == "BCDE" and induction.evaluate(2000).token_accuracy > 0.99
    found = induction.explain(300)
    first, second = circuit(found.heads)
    assert (first.layer, second.layer) == (0, 1) and "An induction circuit: layer 0" in repr(found)
    rows = torch.tensor(induction.task.answer_kind.rows(induction.task.parse(PROMPT)[None]))
    looks = record(induction.model, rows)[1]["encoder.layers.1.attention.weights"][0, second.head]
    assert looks[15:].argmax(1).tolist() == [5, 6, 7, 8]
    start, *_, end = found.formation
    assert max(start.induction) < 0.2 and max(end.induction) > 0.8 and end.loss < start.loss / 10
    pair = "--clean", PROMPT, "--corrupted", PROMPT.replace("B", "M")
    pairs = report("explain", induction.path, *pair, "--samples", 100, "--plot", tmp_path)["pairs"]
    assert pairs["by_position"][0] == pytest.approx(np.eye(19)[5], abs=1e-4)
    assert pairs["by_position"][2] == pytest.approx(np.eye(19)[15], abs=1e-4)
    assert sum(pairs["by_head"][1]) > 0.8 > sum(pairs["by_head"][0])
    assert all((tmp_path / f"{x}.png").exists() for x in ("heads", "formation", "pair_patching"))


def test_pairs_for_a_task_of_another_kind(solved_run):
    run = signal_task.open_run(solved_run)
    found = run.explain(100, clean="BABBCAACBBA", corrupted="CABBCAACBBA").pairs
    assert found.by_position[0] == pytest.approx(np.eye(11)[0], abs=1e-4)
    for other, cause in [
        ("BAB", "one length"),
        ("BBABCAACBBA", "one true answer"),
        ([], "for each"),
    ]:
        with pytest.raises(ValueError, match=cause):
            run.explain(100, clean="BABBCAACBBA", corrupted=other)


def test_the_command_and_the_page_show_the_written_answer(induction, visit, tmp_path):
    flags = "--ckpt", induction.path, "--input", PROMPT
    assert "Answer:      BCDE\n" in succeeds("test", *flags, "--samples", 10, "--lengths", "1,40")
    succeeds("explore", *flags, "--out", tmp_path / "page.html")
    page = visit((tmp_path / "page.html").as_uri())
    expect(page.locator(".written .prediction")).to_have_text("BCDE")
    expect(page.locator(".model")).to_contain_text("4 of 4 are right")


@pytest.mark.parametrize(("flags", "cause"), [
    ("--readout sum", "readout does not apply"), ("--log_length", "while generating"),
    ("--option depth=3", "unknown option 'depth'"), ("--option depth", "NAME=VALUE"),
    ("--task induction --min_len 1", "2 or more"),
])  # fmt: skip
def test_bad_settings(tmp_path, flags, cause):
    assert cause in refused("train", "--task", "copy", *flags.split(), "--savepath", tmp_path)


def test_bad_prompts_and_answers(halfway, tiny_run, tmp_path):
    for text, cause in [
        ("ABCAB", "only 9 rows"),
        ("ABX", "unknown letter 'X'"),
        ("A*9999", "limit"),
    ]:
        assert cause in refused("test", "--ckpt", halfway.path, "--input", text)
    with pytest.raises(ValueError, match="no next-token task"):
        signal_task.open_run(tiny_run).generate("ABC")

    class Twice(NextTokenTask):
        name = "twice"

        def answer(self, prompt):
            return [*prompt, *prompt]

    assert "define longest_answer" in refused(
        "train", *TINY, "--task", "twice", "--savepath", tmp_path
    )
