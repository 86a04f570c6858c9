"""`compare`: its plan is fair, and what it has finished is kept. Also `tune` in any sweep."""

import os
import signal
import sys
import types
from dataclasses import replace

import numpy as np
import pytest
import torch
from browsing import PHONE
from helpers import csv_rows, finish, plan_jobs, refused, started, succeeds, wait_for

import signal_task
from signal_task import Config, Model, Task, make_task
from signal_task.config.seeds import stream
from signal_task.config.settings import AIDS
from signal_task.errors import UserError
from signal_task.registry import MIXERS
from signal_task.runs.config_files import load_config
from signal_task.sweeps import hierarchy
from signal_task.sweeps.comparison import SKILLS, plan_comparison
from signal_task.sweeps.jobs import differing
from signal_task.sweeps.matching import parameters
from signal_task.sweeps.outcomes import Outcome
from signal_task.sweeps.plan import read_sweep
from signal_task.sweeps.scores import group_by_point

PLUGIN = """
from signal_task import Mixer

class Sigmoid(Mixer):
    name = "<b>mine"

    def weights(self, q, k, x, mask):
        return (q @ k.mT / q.size(-1) ** 0.5).sigmoid() * mask
"""
FLAGS = ("--tasks", "first_token", "--steps", 40, "--seeds", 2, "--rates", 0.001, 0.01, "--jobs", 1)
SHORT = {"steps": 2, "seeds": 1, "rates": [0.01], "lengths": [40], "samples": 8, "verbose": False}


def configs(names, tasks=("cups",), **options):
    points = plan_comparison(names, tasks=tasks, **options).sweep.points
    return {(x.name, x.exam.title): x.config for x in points}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    (folder / "mine.py").write_text(PLUGIN)
    given = ("--plugin", folder / "mine.py", "--out", folder / "out", *FLAGS)
    succeeds("compare", "<b>mine", *given, "--charts", "svg")
    return folder / "out", given


@pytest.mark.slow
def test_a_score_is_of_the_saved_model_at_the_rate_that_its_seed_chose(compared):
    out, _ = compared
    scores, tuning = csv_rows(out / "scorecard.csv"), csv_rows(out / "tuning.csv")
    assert list(scores[0])[:6] == ["name", "task", "length", "lr", "seed", "score"]
    assert len(scores) == 2 * 2 * 3
    last, best = scores[-1], min(tuning[-2:], key=lambda x: float(x["validation_loss"]))
    assert (last["name"], last["seed"], last["lr"]) == ("<b>mine", best["seed"], best["lr"])
    run = signal_task.open_run(out / best["run"])
    rows = torch.tensor(run.task.sample(stream(1, "test", 256), 200, 256))
    right = (run.model(rows).argmax(-1) == (rows == rows[:, :1]))[:, 192:].float().mean().item()
    assert float(last["accuracy"]) == pytest.approx(right, abs=1e-3)
    assert [x["state_size"] for x in (scores[0], last)] == [str(2 * 2 * 32 * 32), ""]
    assert {x.name for x in (out / "charts").iterdir()} >= {"scorecard.svg", "lengths.svg"}


@pytest.mark.slow
def test_the_report_fits_a_phone_and_a_stop_in_a_new_row_keeps_the_finished_ones(compared, visit):
    out, given = compared
    page = visit((out / "report.html").as_uri(), PHONE)
    edges = page.eval_on_selector_all("img", "x => x.map(x => x.getBoundingClientRect().right)")
    assert max(edges) <= PHONE[0] and "<b>mine" in page.inner_text("body")
    before, scores = set(out.rglob("*.ckpt")), csv_rows(out / "scorecard.csv")
    (unrelated := out.parent / "other.py").write_text(PLUGIN.replace("<b>mine", "other"))
    words = "-m", "signal_task", "compare", "<b>mine", "other", "--plugin", unrelated, *given
    with started(*words) as process:
        wait_for(lambda: set(out.rglob("*.ckpt")) > before, process)
        os.killpg(process.pid, signal.SIGINT)
        result = finish(process)
    assert result.code == 130 and "8 already ended, 4 to run" in result.out
    assert csv_rows(out / "scorecard.csv") == scores


@pytest.mark.slow
def test_a_long_test_shows_its_progress_and_stops_when_asked(tmp_path):
    (plan := tmp_path / "s.yaml").write_text("base: {task: s5, steps: 1, heatmaps: 0}")
    with started("-m", "signal_task", "sweep", plan, "--out", tmp_path / "out") as process:
        assert any("scoring 1,953,125 inputs" in line for line in process.stdout)
        process.terminate()
        assert finish(process).code == 143
    assert [x["status"] for x in csv_rows(tmp_path / "out/results.csv")] == ["pending"]


@pytest.mark.parametrize("task", ["cups", "chomsky_parity_check"])
def test_every_row_has_the_same_exam_and_training_and_no_aid(registries, task):
    greedy = {"steps": 9999, "max_len": 5, "weight_decay": 1, "conv": 0}
    type("Greedy", (MIXERS["sink"],), {"name": "greedy", "defaults": greedy})
    plan = plan_comparison([*MIXERS, "alibi", "lstm", "rnn", "gated_delta,softmax"], tasks=task)
    base, *others = (point.config for point in plan.sweep.points)
    for config in others:
        own = config.flat("task", "recipe")
        assert all(own.get(name, x) == x for name, x in base.flat("task", "recipe").items())
        assert not any(getattr(config, aid) for aid in AIDS)
        assert config.conv == 3 or config.mixer == "greedy" or config.model != "transformer"
    assert plan.remarks == [
        "Of greedy, only the model counts. Left out: steps, max_len, weight_decay."
    ]


def test_a_mixers_row_differs_from_the_baseline_in_the_mixer_and_a_schemes_in_the_scheme():
    base, sink, alibi = configs(["sink", "alibi"]).values()
    assert differing([base, sink]) == ["mixer"]
    assert differing([base, alibi]) == ["pos_enc", "random_positions"]  # It could take those.


@pytest.mark.parametrize("task", SKILLS)
def test_a_row_is_the_model_that_train_makes(task):
    rows = configs(["delta_negative", "stack", "rotary", "lstm"], [task])
    flags = [{}, {"mixer": "delta_negative"}, {"mixer": "stack"}, {"pos_enc": "rotary"}]
    for row, typed in zip(rows.values(), [*flags, {"model": "lstm"}], strict=True):
        assert set(differing([row, Config(task=task, **typed)])) == {"heatmaps", "threads"}


def test_a_config_file_gives_a_model_and_cannot_ease_the_task(tmp_path):
    (file := tmp_path / "a=b.yaml").write_text("mixer: window\nwindow: 4\nletters: 1\ncausal: no")
    plan = plan_comparison([file], tasks=["selective_copy"])
    config = plan.sweep.points[1].config
    assert (config.options, config.causal) == ({"letters": 4, "window": 4}, True)
    assert "causal, option letters" in plan.remarks[0]


@pytest.mark.parametrize("name", ["reverse", "sort", "histogram", "cups", "signal", "copy"])
def test_rows_may_look_ahead_only_where_an_answer_depends_on_later_tokens(name):
    plan = plan_comparison(["delta"], tasks=[name]).sweep.points
    task = make_task(plan[0].config)
    rows = task.source.some_rows(50)
    changed = np.hstack([rows[:, :-1], rows[::-1, -1:]])
    needed = task.per_position and (task.label(rows) != task.label(changed))[:, :-1].any()
    assert [x.config.causal for x in plan] == [not needed, True]
    assert {x.exam.causal for x in plan} == {not needed} and len(task.lengths) > 1


class Noise(Task):
    """Say the next symbol of a random row."""

    symbols, classes, per_position = "ABCD", 4, True

    def label(self, tokens):
        return np.pad(tokens[:, 1:], [(0, 0), (0, 1)], constant_values=-100)


@pytest.mark.slow
def test_no_row_can_predict_noise_and_a_model_that_peeks_is_refused(registries, tmp_path):
    type("Noise", (Noise,), {"name": "noise"})
    given = SHORT | {"tasks": "noise", "steps": 150, "samples": 200}
    card = signal_task.compare("rotary", tmp_path, **given)
    assert max(x["score"] for x in card.scores) < 0.1
    assert card.table[1][-1][:3] == ["may look ahead", "", "no"]

    class Peek(Model):
        name = "peek"

        def forward(self, tokens):
            return torch.eye(4)[tokens.roll(-1, 1)]

    with pytest.raises(ValueError, match="looks at later tokens"):
        signal_task.compare("peek", tmp_path, **given)


@pytest.mark.slow
def test_a_mixer_that_is_edited_in_a_notebook_is_trained_again(registries, tmp_path, monkeypatch):
    notebook = types.ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)

    def runs_after(cell):
        exec(cell, vars(notebook))
        signal_task.compare("<b>mine", tmp_path, tasks="cups", **SHORT)
        return len(list(tmp_path.rglob("*.ckpt")))

    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    (tmp_path / "namesake.py").write_text(PLUGIN)
    signal_task.load_plugin(tmp_path / "namesake.py")  # The notebook's class must replace this one.
    first = PLUGIN.replace("0.5", "POWER") + "POWER = 0.5"
    cells = [first, first + "  # again", "POWER = 1", "POWER = 0.5"]
    assert [*map(runs_after, cells)] == [2, 2, 3, 3]


@pytest.mark.parametrize(("words", "cause"), [
    ("stick_braking", "stick_breaking"),
    ("softmax none", "the same model"),
    ("path --tasks recal", "recall"),
    ("path --rates fast", "lr"),
    ("hybrid", "choose other tasks with --tasks"),
    ("path --baseline rotery", "rotary"),
    ("path:letters=1", "use --vary letters=1"),
    ("path:lr=1", "use --rates"),
    ("path:causal=no", "the same for every row"),
    ("path:window=3", "nothing in path:window=3 reads it"),
    ("path:hiden=3", "did you mean hidden"),
    ("path:conv", "as in gated_delta:conv=0"),
    ("path:conv=1:conv=2", "twice"),
    ("a=path a=sink", "two rows have the label"),
    ("path --vary hidden", "NAME=VALUE"),
    ("path --vary hidden=", "needs values"),
    ("path --vary seed=1,2", "use --seeds"),
    ("path --vary pairs=2,4 --tasks cups", "no row or task here reads it"),
    ("path:conv=0 --vary conv=2,4", "which --vary would replace"),
    ("path --lengths 0", "a length must be"),
    ("path --lengths 100000", "GB of memory"),
    ("path --samples 0", "samples must be"),
    ("path --seeds 1000", "limit of 10,000"),
    ("rnn --match_parameters --dry_run", "no feed-forward width"),
])  # fmt: skip
def test_bad_input_is_refused_before_any_work(tmp_path, words, cause):
    assert cause in refused("compare", *words.split(), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_name_carries_a_label_settings_and_options_and_so_does_a_dictionary():
    typed = configs(["no conv=gated_delta:conv=0", "near=window,softmax:window=2,hidden=16"])
    near = {"mixer": ["window", "softmax"], "window": 2, "hidden": 16}
    assert typed == configs({"no conv": "gated_delta:conv=0", "near": near})
    assert typed["no conv", "cups"].conv == 0 and typed["near", "cups"].options == {"window": 2}
    assert [*configs(["a=path", "sink"], baseline="a")] == [("a", "cups"), ("sink", "cups")]


def test_vary_repeats_the_rows_or_the_columns_that_read_it():
    found = configs(["window"], ["recall", "cups"], vary={"window": "2, 4", "pairs": [4, 16]})
    rows, columns = (list(dict.fromkeys(x)) for x in zip(*found, strict=True))
    assert rows == ["softmax", "window window=2", "window window=4"]
    assert columns == ["recall pairs=4", "recall pairs=16", "cups"]
    assert found[rows[2], columns[1]].options == {"pairs": 16, "filler": False, "window": 4}


def test_lengths_are_numbers_or_multiples_beside_the_trained_one():
    plan = plan_comparison("path", tasks="cups", lengths=["32,50", "2x"])
    assert plan.lengths == ["1×", "2×", "50"] and plan.sweep.points[0].exam.lengths == (32, 64, 50)


@pytest.mark.parametrize(("names", "widened"), [(["path", "stack"], False), (["gru"], True)])
def test_rows_get_the_baselines_parameters(names, widened):
    found = list(configs(names, ["recall"], match_parameters=True).values())
    counts = [parameters(config) for config in found]
    assert counts == pytest.approx(counts[:1] * len(counts), rel=0.02)
    assert (found[0].mlp_ratio > 2) == widened


@pytest.mark.slow
def test_tune_chooses_on_validation_and_samples_sizes_the_test(tmp_path):
    base = {"task": "first_token", "steps": 30, "hidden": 8, "heatmaps": 0}
    given = {"base": base, "tune": {"lr": [1e-9, 0.03]}, "seeds": [100], "samples": 7}
    (row,) = signal_task.sweep(given, tmp_path, jobs=1, verbose=False).rows
    assert [(x["lr"], x["seed"], x["chosen"]) for x in csv_rows(tmp_path / "tuning.csv")] == [
        ("1e-09", "100", "False"),
        ("0.03", "100", "True"),
    ]
    assert load_config(tmp_path / row["run"] / "config.yaml").lr == 0.03
    assert (7 * row["accuracy"]) == pytest.approx(round(7 * row["accuracy"]))
    with pytest.raises(UserError, match="tune needs two values"):
        read_sweep(given | {"grid": {"lr": [0.1]}})


def test_the_chomsky_table_tells_not_learned_from_not_generalised(tmp_path):
    grid = [{"config": "hybrid"}, {"model": "rnn"}]
    given = {"base": {"task": "chomsky_parity_check"}, "grid": grid, "lengths": [50]}
    chance = {"accuracy": 0.5, "token_accuracy": 0.5, "guessing": 0.5}
    done = Outcome("done", accuracy=1, token_accuracy=1, lengths={"50": chance})
    outcomes = [done, replace(done, accuracy=0.5, token_accuracy=0.5)]
    jobs = plan_jobs(read_sweep(given), tmp_path)
    header, cells, _ = hierarchy.table(group_by_point(dict(zip(jobs, outcomes, strict=True))))
    assert (header[2:4], cells[0][2:4]) == (["hybrid", "rnn"], ["50.0 (50.0)", "50.0† (50.0)"])
