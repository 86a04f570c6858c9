"""An input is read as it was typed, or refused. A score is of what its heading says."""

import copy
import json

import pytest
import torch
from helpers import ROOT, refused, report, succeeds, with_model
from torch.utils.tensorboard import SummaryWriter

import signal_task
from signal_task import SignalData, Task, make_task
from signal_task.config.resolve import as_config
from signal_task.results.scores import Limit
from signal_task.training.board import still_improving

THREES = ROOT / "tests/fixtures/files_7a60788/table/finished"
ENDS_IN_A = ROOT / "tests/fixtures/runs_ba79dda/turing/finished"


@pytest.mark.parametrize(("settings", "texts"), [
    ({"regex": "[0-9]+"}, ["1,000", "(12)", "2*3", "1 2", " 1", "'1'"]),
    ({"regex": "(?i:a)b"}, ["aB"]),
    ({"regex": "[A-C]+"}, ["a", "A*2"]),
    ({"machine": "1RB1LB_1LA1RZ"}, ["1*3", "1 1"]),
    ({"task": "chomsky_modular_arithmetic"}, ["(1+2)*3"]),
    ({"task": "chomsky_parity_check"}, ["1*3", "[1]"]),
    ({"task": "division"}, ["12 3", "1,000"]),
    ({"task": "addition"}, ["1 2+3"]),
])  # fmt: skip
def test_nothing_is_folded_dropped_or_expanded(settings, texts):
    task = make_task(as_config(settings))
    for text in texts:
        with pytest.raises(ValueError, match=r"unknown|not one of the digits"):
            task.parse(text)


@pytest.mark.parametrize(("task", "short", "full"), [
    ("signal", "b, a*3", "BAAA"),
    ("counting", "['A'], [' ']", "A_"),
    ("s5", "a r*2", "ARR"),
    ("modular_addition", "2, 1", "21"),
])  # fmt: skip
def test_our_own_letters_keep_their_short_forms(task, short, full):
    task = make_task(as_config({"task": task}))
    assert task.format(task.parse(short)) == full


def test_a_users_own_symbols_have_none(registries):
    task = make_task(as_config({"task": type("Dna", (Task,), {"name": "dna", "symbols": "ACGT"})}))
    with pytest.raises(ValueError, match="unknown letter 'a'"):
        task.parse("aCGT")


@pytest.mark.parametrize(("name", "rows", "cause"), [
    ("a.txt", "11=accept\n1,1=reject\n", "line 2: unknown symbol ','"),
    ("a.txt", "1*2=reject\n", "--option alphabet"),
    ("a.jsonl", json.dumps({"prompt": " 11", "answer": "reject"}), "unknown symbol ' '"),
    ("a.csv", "prompt,answer,note\n11,accept,\n1,1,reject,\n", "line 3 has 4 cells"),
])  # fmt: skip
def test_a_row_of_a_test_file_is_not_rewritten(tmp_path, name, rows, cause):
    (tmp_path / name).write_text(rows)
    assert cause in refused("test", "--ckpt", THREES, "--data", tmp_path / name)


def test_a_file_has_no_short_forms_and_no_doubtful_spaces(tmp_path, trained):
    small = "--steps", 1, "--hidden", 8, "--heatmaps", 0
    for flags, name, rows, cause in [
        (("--task", "copy"), "a.txt", "A*2=AA", "short form"),
        (("--task", "copy"), "a.txt", "AA=aa", "short form"),
        (("--regex", "a ?"), "a.txt", "a =accept", "space at an end"),
        (("--regex", "a ?"), "a.csv", "prompt,answer\n a,reject", "space at an end"),
    ]:
        (tmp_path / name).write_text(rows)
        assert cause in refused(
            "test", "--ckpt", trained(*flags, *small), "--data", tmp_path / name
        )


@pytest.mark.slow
def test_a_verdict_alone_is_an_answer_and_the_tables_own_mistakes_are_named(tmp_path):
    (file := tmp_path / "a.txt").write_text(
        "abba=accept\nab = reject\n=reject\nba=accept: ba\nbab=accept\n"
    )
    found = report("test", ENDS_IN_A, "--data", file)
    assert (found["inputs"], found["errors"], found["foreign_answers"]) == (5, 1, 1)
    assert [(x["line"], x["rule_gives"]) for x in found["disagreements"]] == [(5, "reject: bab")]
    shown = succeeds("test", "--ckpt", ENDS_IN_A, "--data", file)
    assert "line 5: 'bab' gives 'reject: bab'" in shown and "failures of the model" not in shown


@torch.no_grad()
def test_a_turing_model_is_scored_and_validated_on_whole_runs():
    run = signal_task.open_run(ENDS_IN_A)
    model, kind = copy.deepcopy(run.model), run.task.answer_kind
    model.decoder.classify.bias[-1] -= 1000  # It never halts, which two steps of 20 cells hide.
    found = with_model(run, model).evaluate(4)
    assert (found.errors, found.inputs) == (4, 4) and found.loss > 1
    assert found.token_accuracy == 1 - 4 / sum(found.confusion.values())
    batches = list(SignalData(run.config).val_dataloader())
    assert run.task.format(kind.inputs(batches[0][0][0].numpy())) == "_"
    assert all((labels[:, -1] == kind.end).all() for _, labels in batches)


def test_max_tokens_leaves_the_score_as_it_is():
    run = signal_task.open_run(ENDS_IN_A)
    assert all(run.with_max_tokens(n).evaluate(3) == run.evaluate(3) for n in (20, 30_000))


def test_a_blind_model_at_its_limit_is_not_sent_to_train_longer(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for step, loss in [(200, 1.2), (400, 0.9)]:
            writer.add_scalar("loss/val", loss, step)
            writer.add_scalar("accuracy/val", 0.57, step)
    for accuracy, binding, advised in [(0.59, True, False), (0.59, False, True), (0.9, True, True)]:
        assert bool(still_improving(tmp_path, Limit(0.8, accuracy, binding))) == advised
