"""`compare`, and `tune` and `samples` in any sweep."""

import csv
from dataclasses import replace

import pytest
from browsing import PHONE
from helpers import refused, report, succeeds

import signal_task
from signal_task.config.settings import AIDS
from signal_task.errors import UserError
from signal_task.registry import MIXERS
from signal_task.runs.config_files import load_config
from signal_task.sweeps import hierarchy
from signal_task.sweeps.comparing import RATES, SKILLS, plan_comparison
from signal_task.sweeps.jobs import plan_jobs
from signal_task.sweeps.outcomes import Outcome, group_by_point
from signal_task.sweeps.plan import read_sweep
from signal_task.sweeps.scorecard import Scorecard

PLUGIN = """
from signal_task import Mixer

class Sigmoid(Mixer):
    name = "<b>mine"

    def weights(self, q, k, x, mask):
        return (q @ k.mT / q.size(-1) ** 0.5).sigmoid() * mask
"""
FLAGS = ("--tasks", "first_token", "--steps", 8, "--seeds", 2, "--rates", 0.001, 0.01, "--jobs", 1)


def rows(file):
    with file.open(encoding="utf-8-sig") as lines:
        return list(csv.DictReader(lines))


def plan(names, tasks=SKILLS):
    return plan_comparison(names, tasks, None, None, RATES, quick=False, verbose=False)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    (folder / "mine.py").write_text(PLUGIN)
    given = ("--plugin", folder / "mine.py", "--out", folder / "out", *FLAGS)
    return folder / "out", given, succeeds("compare", "<b>mine", *given)


@pytest.mark.slow
def test_a_score_is_that_of_test_at_the_rate_that_validation_chose(compared):
    out, given, printed = compared
    scores, tuning = rows(out / "scorecard.csv"), rows(out / "tuning.csv")
    assert list(scores[0])[:6] == ["name", "task", "length", "lr", "seed", "score"]
    assert len(scores) == 2 * 2 * 3 and not {x["seed"] for x in scores} & {
        x["seed"] for x in tuning
    }
    best = min(tuning[2:], key=lambda x: float(x["validation_loss"]))
    assert {x["lr"] for x in scores if x["name"] == "<b>mine"} == {best["lr"]}
    last, run = scores[-1], out / rows(out / "results.csv")[-1]["run"]
    flags = ("--lengths", last["length"], "--samples", 200, *given[:2])
    (alone,) = report("test", run, *flags)["lengths"]
    right, guessing = alone["uniform"]["token_accuracy"], alone["uniform"]["guessing"]
    assert float(last["score"]) == pytest.approx((right - guessing) / (1 - guessing))
    assert "lr that was tried is the best" in printed  # Either of two rates is at an edge.


@pytest.mark.slow
def test_the_report_fits_a_phone_and_a_new_name_reuses_the_finished_rows(compared, visit):
    out, given, _ = compared
    page = visit((out / "report.html").as_uri(), PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
    assert "<b>mine" in page.inner_text("body")
    before = {file: file.stat().st_mtime_ns for file in out.rglob("*.ckpt")}
    assert "4 already ended, 2 to run" in succeeds("compare", "lstm", "<b>mine", *given)
    assert before == {file: file.stat().st_mtime_ns for file in before}


def test_every_row_has_the_same_sizes_and_recipe_and_no_aid():
    names = [*MIXERS, "alibi", "lstm", "gated_delta,softmax"]
    configs = [point.config for point in plan(names, ["cups"]).points]
    same = ("hidden", "num_enc_layers", "steps", "batchsize", "warmup", "decay", "max_len")
    assert len({tuple(getattr(config, x) for x in same) for config in configs}) == 1
    assert not any(getattr(config, aid) for config in configs for aid in AIDS)


def test_a_mark_needs_every_seed_on_one_side(tmp_path):
    jobs = plan_jobs(plan(["path"], ["first_token"]), tmp_path)

    def mark(*accuracies):
        done = [Outcome("done", accuracy=x, guessing=0.5) for x in (0.6, 0.7, 0.8, *accuracies)]
        card = Scorecard(tmp_path, dict(zip(jobs, done, strict=True)), [], False)
        return card.table[1][3][2]

    assert mark(0.9, 0.95, 1) == "▲ 90 ±10"
    assert mark(0.5, 0.5, 0.5) == "▼ 0 ±0"
    assert mark(0.75, 1, 1) == "83 ±29"


@pytest.mark.parametrize(("names", "cause"), [
    (["stick_braking"], "stick_breaking"),
    (["softmax", "none"], "the same model"),
    (["path", "--tasks", "recal"], "recall"),
    (["path", "--rates", "fast"], "lr"),
])  # fmt: skip
def test_bad_names_are_refused_before_any_work(tmp_path, names, cause):
    assert cause in refused("compare", *names, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_tune_chooses_on_validation_and_samples_sizes_the_test(tmp_path):
    base = {"task": "first_token", "steps": 30, "hidden": 8, "heatmaps": 0}
    given = {"base": base, "tune": {"lr": [1e-9, 0.03]}, "seeds": [100], "samples": 7}
    (row,) = signal_task.sweep(given, tmp_path, jobs=1, verbose=False).rows
    tried = rows(tmp_path / "tuning.csv")
    assert [(x["lr"], x["seed"], x["chosen"]) for x in tried] == [
        ("1e-09", "101", "False"),
        ("0.03", "101", "True"),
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
