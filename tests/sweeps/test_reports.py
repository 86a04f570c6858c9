"""Looking at a run leaves it as it was, and a report says no more than was seen."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas
import pytest
import pytorch_lightning as pl
import torch
from helpers import batches_of, flat, plan_jobs, refused, succeeds, tiny, train, typed, untrained

import signal_task
from signal_task import Config, SignalData, SignalModule, load_config, make_task
from signal_task.analysis.interpret.explain import explain
from signal_task.sweeps import tables
from signal_task.sweeps.outcomes import Outcome
from signal_task.sweeps.plan import read_sweep
from signal_task.sweeps.scores import group_by_point
from signal_task.views import circuits
from signal_task.views.charts.sweeps import by_length, comparison
from signal_task.views.explanation import sentences
from signal_task.views.tables import as_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["addition", "proved", "subtraction"])
def test_saving_drawing_and_resuming_leave_a_noisy_run_as_it_is(preset, tmp_path):
    config = load_config(preset, steps=12, heatmaps=0, dropout=0.1, val_every=5, savepath=tmp_path)
    plain = signal_task.train(config, verbose=False)
    watched = signal_task.train(config, save_every=1, snapshots=13, heatmaps=2)
    assert flat(watched.model).equal(flat(plain.model))
    for start in (None, watched.path / "snapshots/step_000007.ckpt"):
        module = SignalModule(config)
        trainer = pl.Trainer(logger=False, enable_checkpointing=False, enable_progress_bar=False)
        trainer.fit(module, SignalData(config), ckpt_path=start)
        assert flat(module.model).equal(flat(plain.model))


def test_every_analysis_answers_in_eval_mode(tmp_path):
    run = signal_task.train(tiny(dropout=0.5, steps=60), savepath=tmp_path, verbose=False)

    def answers():
        found = run.explain(200, clean="AAABA", corrupted="BAABA")
        return vars(found), run.evaluate(), run.predict("ABABA"), run.example().attention.tolist()

    before = answers()
    SignalModule(run.config, start=run.checkpoint)
    assert answers() == before and run.model.training


def test_a_head_with_a_fixed_offset_is_no_induction_head():
    model, task = untrained(task="copy", vocab_size=26, num_enc_layers=2)

    def look_back(offset, weights):
        return torch.eye(weights.size(-1)).roll(-offset, 1).tril().expand_as(weights)

    looks = {
        f"encoder.layers.{layer}.attention.weights": partial(look_back, offset)
        for layer, offset in enumerate([1, 10])
    }
    with signal_task.patch(model, looks):
        first, second = heads = explain(model, task, 200).heads
    assert first.previous_token == pytest.approx(1) and second.induction_by_position > 0.9
    assert second.induction < 0.05 and circuits.circuit(heads) is None
    assert "position alone explains" in circuits.circuit_sentence(heads)


def test_the_answer_is_probed_where_it_is_written(addition_run):
    found = signal_task.open_run(addition_run).explain(400)
    assert found.probes["answer"].positions == [*range(16), 23]
    sentence = sentences(found)[1]
    assert "reads the first answer" in sentence and "at position 23 " in sentence
    assert "Of the 24 positions, 7 were not probed" in sentence


@pytest.mark.parametrize("flags", ["--pos_enc learned --num_enc_layers 0", "--max_len 2"])
def test_valid_settings_of_addition_train_and_are_explained(flags, tmp_path):
    run = train(tmp_path, "--task", "addition", "--steps", 2, "--hidden", 8, *flags.split())
    assert "has not learned" in succeeds("explain", "--ckpt", run, "--samples", 100)


def test_a_learned_table_serves_as_many_digits_as_it_has_ids(tmp_path):
    run = signal_task.train(tiny(task="addition", steps=1, max_len=3), savepath=tmp_path)
    assert len(run.predict("1" * 11 + "+1")) == 12  # Its ids go up to 12, and it has 13 rows.
    with pytest.raises(ValueError, match="only 13 rows"):
        run.generate("1" * 12 + "+1")


def test_the_true_cause_is_named(addition_run, induction_run, tmp_path):
    run = signal_task.open_run(addition_run)
    assert run.generate("１２＋３") == "15"
    for text, cause in [("2²+1", "'²' is not one of the digits"), ("1+2+3", "not of that form")]:
        with pytest.raises(ValueError, match=cause):
            run.generate(text)
    reason = signal_task.open_run(induction_run).prove().reason
    assert "induction" in reason and "order" not in reason
    flags = "--task", "induction", "--vocab_size", 2, "--max_len", 5, "--savepath", tmp_path
    assert "vocab_size of 3 or more" in refused("train", *flags)


def test_pandas_groups_every_run_of_a_sweep(tmp_path):
    jobs = plan_jobs(read_sweep({"grid": {"heads": [None, 2]}, "seeds": 2}), tmp_path)
    outcomes = dict.fromkeys(jobs, Outcome("done", curve=[[1, 0.5, 0.5]]))
    for rows in (tables.result_rows(group_by_point(outcomes)), tables.curve_rows(outcomes)):
        (tmp_path / "x.csv").write_text(as_csv(rows))
        for frame in (pandas.read_csv(tmp_path / "x.csv"), pandas.DataFrame(rows)):
            assert frame.groupby("heads").size().tolist() == [len(rows) // 2] * 2


def test_no_held_out_sum_is_trained_on_with_other_zeros():
    config = Config(task="addition", min_len=1, max_len=3, holdout=0.5, batchsize=500)
    task, batches = make_task(config), batches_of(config, 300)

    def sums(rows):
        return {tuple(map(int, typed(task, row).split("+"))) for row in rows}

    trained = set().union(*(sums(batches[step][0].numpy()) for step in range(12)))
    small = [task.parse(f"{a:03}+{b}") for a in range(30) for b in range(30)]
    rows = task.answer_kind.rows(np.array(small))
    held = task.source.held_out(rows)
    assert sums(rows[~held]) & trained and held.any() and not sums(rows[held]) & trained
    assert not make_task(replace(config, holdout=0)).source.held_out(rows).any()


@pytest.mark.parametrize("tasks", [1, 3, 9])
def test_the_labels_of_many_lengths_do_not_touch(tasks):
    line = {"lstm": {length: [1.0] for length in (40, 41, *range(60, 501, 20))}}
    panels = dict.fromkeys(map(str, range(tasks)), line)
    figure = by_length(panels, dict.fromkeys(panels, 40))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert len(boxes) >= 4 and all(a.x1 + 4 < b.x0 for a, b in pairwise(boxes))


def test_no_axis_shows_an_accuracy_above_100_percent():
    figure = comparison({"base": ([1.0, 1.0], [0.1, 0.2])}, [])
    assert max(figure.axes[0].get_xticks()) == pytest.approx(1)
