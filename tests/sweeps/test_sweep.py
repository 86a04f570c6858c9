import csv
import json
import os
import shutil
import signal
import socket
import ssl
import statistics
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from browsing import PHONE
from helpers import (
    ROOT,
    cli,
    finish,
    free_port,
    plan_jobs,
    python,
    refused,
    report,
    saved_step,
    started,
    succeeds,
    train,
    wait_for,
    weights,
)

from signal_task.registry import SCHEMES
from signal_task.sweeps.outcomes import Outcome, read_outcome
from signal_task.sweeps.plan import read_sweep
from signal_task.sweeps.report import as_html, length_summary, starred, summary
from signal_task.sweeps.scores import group_by_point
from signal_task.sweeps.tables import result_rows
from signal_task.views.tables import as_csv

BASE = "base: {steps: 40, hidden: 8, max_len: 4, batchsize: 16, heatmaps: 0, val_every: 20}\n"
GRID = BASE + "grid: {lr: [1e-2, 1e30], pos_enc: [yes]}\nseeds: [3, 4]\n"


def sweep(folder, text):
    (folder / "s.yaml").write_text(text)
    return "sweep", folder / "s.yaml", "--out", folder / "out"


def rows(folder):
    with (folder / "out/results.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return folder, cli(*sweep(folder, GRID), "--jobs", 2)


@pytest.mark.slow
def test_diverged_runs_are_counted_and_the_others_are_ordinary_runs(first, tmp_path):
    folder, result = first
    table = rows(folder)
    assert result.code == 1 and "2 of 4 runs" in result.err
    assert [(row["seed"], row["status"]) for row in table] == [
        ("3", "done"),
        ("4", "done"),
        ("3", "diverged"),
        ("4", "diverged"),
    ]
    accuracies = [100 * float(row["accuracy"]) for row in table[:2]]
    spread = f"{statistics.mean(accuracies):.4f} ± {statistics.stdev(accuracies):.4f}"
    page = (folder / "out/report.html").read_text("utf-8")
    assert spread in result.out and spread in page and "0.0000 ± 0.0000" in result.out
    assert page.count("data:image/png") == 2 and "http:" not in page

    for file in folder.rglob("result.json"):
        json.loads(file.read_bytes(), parse_constant=pytest.fail)
    run = folder / "out" / table[0]["run"]
    assert str(folder) not in (run / "config.yaml").read_text()
    assert report("test", run)["errors"] == int(table[0]["errors"])
    assert weights(train(tmp_path, "--config", run / "config.yaml")).equal(weights(run))
    assert [point[0] for point in read_outcome(run).curve] == [20, 40]


@pytest.mark.slow
def test_a_moved_sweep_with_a_new_axis_runs_only_what_is_new(first, tmp_path):
    shutil.copytree(first[0] / "out", tmp_path / "out")
    grown = BASE + "grid: {pos_enc: [learned, none]}\nseeds: [3, 4]"
    assert "2 already ended, 2 to run" in succeeds(*sweep(tmp_path, grown), "--jobs", 1)
    assert rows(tmp_path)[:2] == rows(first[0])[:2]
    assert "0 to run" in succeeds(*sweep(tmp_path, grown))


@pytest.mark.slow
def test_ctrl_c_and_a_killed_worker_lose_nothing(tmp_path):
    command = (
        *sweep(tmp_path, BASE.replace("steps: 40", "steps: 600, save_every: 20") + "seeds: 2"),
        "--jobs",
        1,
    )
    runs = [job.folder for job in plan_jobs(read_sweep(command[1]), tmp_path / "out")]
    with started("-m", "signal_task", *command) as process:
        wait_for(lambda: saved_step(runs[0]) > 0, process)
        (worker,) = (
            p for p in psutil.Process(process.pid).children() if "spawn_main" in str(p.cmdline())
        )
        worker.kill()
        wait_for(lambda: saved_step(runs[1]) > 0, process)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal sends it
        result = finish(process)
    assert (result.code, result.err) == (130, "")
    assert [row["status"] for row in rows(tmp_path)] == ["failed", "pending"]
    succeeds(*command)
    for run in runs:
        assert weights(run).equal(
            weights(train(tmp_path, "--config", run / "config.yaml", "--savepath", tmp_path))
        )


@pytest.mark.slow
def test_dask_gives_the_same_results(first, tmp_path):
    distributed = pytest.importorskip("distributed")
    # Every listener is named, as Dask's HTTP servers would otherwise use all interfaces.
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster:
        result = cli(*sweep(tmp_path, GRID), "--scheduler", cluster.scheduler_address)
    assert result.code == 1 and rows(tmp_path) == rows(first[0])


@pytest.mark.slow
def test_the_slurm_script_admits_only_those_who_have_its_key(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "srun").write_text('#!/bin/sh\nexec "$@" --host 127.0.0.1\n')
    (tmp_path / "srun").chmod(0o700)
    (tmp_path / "plan.yaml").write_text("base: {steps: 5, max_len: 3, heatmaps: 0}")
    folders, port = [tmp_path, Path(sys.executable).parent, os.environ["PATH"]], free_port()
    env = {"SCHEDULER_HOST": "127.0.0.1", "SCHEDULER_PORT": str(port)}
    env["PATH"] = os.pathsep.join(map(str, folders))
    words = "bash", ROOT / "examples/slurm_sweep.sh", tmp_path / "plan.yaml", tmp_path / "out"
    script = subprocess.Popen(words, env=os.environ | env, start_new_session=True)
    try:
        assert script.wait(200) == 0
        stranger = ssl.create_default_context(cafile=next(tmp_path.glob("out/.keys-*/cert.pem")))
        stranger.check_hostname = False
        line = stranger.wrap_socket(socket.create_connection(("127.0.0.1", port), 10))
        with line, suppress(ssl.SSLError, ConnectionError):
            assert line.recv(1) == b""  # A scheduler greets whoever it admits.
    finally:
        os.killpg(script.pid, signal.SIGKILL)  # SLURM would end the scheduler and the workers.


FAULTS = """
import resource, numpy as np
from signal_task.system.machine import keep_freed_memory

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(100):
        np.ones(100_000)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

print(faults(), keep_freed_memory() or faults())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="is about glibc")
def test_a_worker_under_dasks_nanny_keeps_its_freed_pages():
    result = python("-c", FAULTS, env={"MALLOC_TRIM_THRESHOLD_": "65536"})
    before, after = map(int, result.out.split())
    assert after < before / 20


def test_folder_names_stay_short_in_any_script(tmp_path):
    plan = {"grid": {"regex": ["あ" * 90, "a"]}}
    for each in (plan, ROOT / "configs/sweeps/chomsky_quick.yaml"):
        assert all(len(x.folder.name.encode()) < 70 for x in plan_jobs(read_sweep(each), tmp_path))


def test_no_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.sweeps.pools.CONNECT_SECONDS", 0.5)
    assert "Dask" in refused(*sweep(tmp_path, GRID), "--scheduler", f"127.0.0.1:{free_port()}")


BAD = {
    "hidden=6 heads=4: heads (4) must divide": "grid: {hidden: [8, 6], heads: [2, 4]}",
    "did you mean grid": "gird: {}",
    "did you mean hidden": "grid: {hiden: [1]}",
    "no values for lr": "grid: {lr: []}",
    "use seeds": "grid: {seed: [1, 2]}",
    "seeds is how many": "seeds: []",
    "limit of 10,000": "grid: {lr: [1, 2]}\nseeds: 6000",
    "one process": "base: {devices: 2}",
    "No such file": "base: absent.yaml",
    "GB of memory": "grid: {hidden: [8, 1000000]}",
    "the sweep is empty": "# nothing",
    "'1,500' is ambiguous": "grid: {steps: [1,500, 2,500]}",
    "'1.000' is ambiguous": "grid: {steps: [1.000, 2.000]}",
    "'0,01' is ambiguous": "grid: {lr: [0,01, 0,1]}",
    "length 100,000 needs": "base: {pos_enc: t5}\nlengths: [100000]",
    "seed 2: holdout 0.7 leaves no": "base: {holdout: 0.7, max_len: 1, vocab_size: 2}\nseeds: 9",
    "a length must be": "lengths: [0]",
    "tune cannot choose max_len": "tune: {max_len: [2, 9]}",
    "tune cannot choose task": "tune: {task: [parity, sort]}",
    "tune cannot choose letters": "base: {task: selective_copy}\ntune: {letters: [1, 4]}",
}


@pytest.mark.parametrize("cause", BAD)
def test_the_whole_grid_is_checked_before_anything_runs(tmp_path, cause):
    assert cause in refused(*sweep(tmp_path, BAD[cause]))
    assert not (tmp_path / "out").exists()


def test_a_dry_run_lists_each_run_once(tmp_path):
    (tmp_path / "b.yaml").write_text("heads: 2")
    out = succeeds(
        *sweep(tmp_path, "base: b.yaml\ngrid: [{heads: [none, 2]}, {lr: 0.01}]\nseeds: 3"),
        "--dry_run",
    )
    assert (out.count("heads=None"), out.count("heads=2")) == (3, 3)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("text", "expected"), [
    ("grid: {steps: [1,2,3]}", [(1, 0.01), (2, 0.01), (3, 0.01)]),
    ("Grid: {Steps: 2000.0}\nSeeds: 2", [(2000, 0.01)] * 2),
    ("grid: [{lr: &r [0.1, 1]}, {lr: *r, steps: 2}]", [(2000, 0.1), (2000, 1), (2, 0.1), (2, 1)]),
    ("base: &b {steps: 5, lr: 1}\ngrid: {<<: *b, lr: 2}", [(5, 2)]),
    ("base: fast", [(260, 0.03)]),
    ("grid: {log_every: [1, 2]}", [(2000, 0.01)]),
])  # fmt: skip
def test_sweep_files_as_people_write_them(tmp_path, text, expected):
    jobs = plan_jobs(read_sweep(sweep(tmp_path, text)[1]), tmp_path)
    assert [(x.config.steps, x.config.lr) for x in jobs] == expected


@pytest.mark.slow
def test_lengths_rescore_finished_runs_and_reach_every_output(tmp_path):
    text = BASE + "grid: {pos_enc: [learned, marker]}\n"
    succeeds(*sweep(tmp_path, text), "--jobs", 1)
    before = [file.stat().st_mtime_ns for file in sorted(tmp_path.rglob("*.ckpt"))]
    out = succeeds(*sweep(tmp_path, text + "lengths: [3, 8]"), "--jobs", 1)
    assert [file.stat().st_mtime_ns for file in sorted(tmp_path.rglob("*.ckpt"))] == before
    learned, marker = rows(tmp_path)
    (alone,) = report("test", tmp_path / "out" / marker["run"], "--lengths", 8)["lengths"]
    accuracy = alone["uniform"]["accuracy"]
    assert (learned["accuracy_at_8"], float(marker["accuracy_at_8"])) == ("", accuracy)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert all(f"{100 * accuracy:.1f}" in shown and "guessing" in shown for shown in (out, page))


def test_text_in_the_csv_is_not_a_formula(tmp_path):
    (job,) = plan_jobs(read_sweep(sweep(tmp_path, "seeds: 1")[1]), tmp_path)
    assert ",'=1+1," in as_csv(result_rows(group_by_point({job: Outcome("failed", "=1+1")})))


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("configs/sweeps/*.yaml")), ids=lambda path: path.stem
)
def test_shipped_sweeps_are_valid_and_have_several_seeds(path):
    three = dict.fromkeys(["chomsky", "mixers", "convolution", "mqar"], 3)
    fewest = (three | {"chomsky_quick": 2, "chomsky_rates": 1}).get(path.stem, 5)
    assert len(read_sweep(path).seeds) >= fewest


def test_the_report_lists_the_shared_settings(first, visit):
    page = visit((first[0] / "out/report.html").as_uri(), PHONE)
    shared = page.locator("#shared code").all_inner_texts()
    assert "hidden=8" in shared and not any(x.startswith(("lr=", "seed=")) for x in shared)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
    cells = page.eval_on_selector_all(
        "td", "cells => cells.map(x => x.getBoundingClientRect().right)"
    )
    assert max(cells) <= PHONE[0]


def test_each_task_is_reported_apart_and_a_failed_run_is_missing(tmp_path, monkeypatch):
    for name in ("my one", "my two"):
        monkeypatch.setitem(SCHEMES, name, SCHEMES["rotary"])
    text = "grid: {task: [signal, sort], pos_enc: [my one, my two]}\nseeds: 2\nlengths: [10, 20]"
    sample = {"accuracy": 0.1, "token_accuracy": 0.2, "guessing": 0.3}
    done = Outcome(
        "done",
        None,
        9,
        True,
        1,
        0.5,
        1.0,
        [[1, 1, 1]],
        0.75,
        None,
        {"10": sample, "20": sample},
        0.25,
    )
    jobs = plan_jobs(read_sweep(sweep(tmp_path, text)[1]), tmp_path)
    groups = group_by_point({x: Outcome("failed", "lost") if x.config.seed else done for x in jobs})
    assert {row[4] for row in summary(groups)[1]} == {"50.0000 (1 of 2)"}
    shown = length_summary(groups)[1][:4]
    assert [row[1].endswith(" (1 of 2)") for row in shown] == [True, True, False, True]
    assert [[cell.removesuffix(" (1 of 2)") for cell in row] for row in shown] == [
        ["signal: pos_enc=my one", "50.0", "10.0", "10.0"],
        ["signal: pos_enc=my two", "50.0", "10.0", "10.0"],
        ["signal: guessing", "25.0", "30.0", "30.0"],
        ["sort (per token): pos_enc=my one", "75.0", "20.0", "20.0"],
    ]
    page = as_html("s", groups)
    assert page.count("final scores</h2>") == 2 and "★" not in page
    assert "There are no learning curves" in page and "A line is" not in page  # One point is none.
    assert page.count("dashed limit") == 1  # Sorting has none.


@pytest.mark.parametrize(("second", "has_star"), [
    ([0.60, 0.61, 0.62], True),
    ([0.45, 0.60, 0.75], False),  # It leads by more than both spreads, which luck often gives.
    ([0.60, 0.61, None], False),
])  # fmt: skip
def test_a_star_needs_an_established_lead_and_every_seed(tmp_path, second, has_star):
    jobs = plan_jobs(read_sweep({"grid": {"heads": [1, 2]}, "seeds": 3}), tmp_path)
    ended = [Outcome("done" if x else "failed", accuracy=x) for x in (0.40, 0.41, 0.42, *second)]
    rivals = group_by_point(dict(zip(jobs, ended, strict=True)))
    assert starred(rivals) == starred(rivals[::-1]) == rivals[1:] * has_star
    assert ("★" in as_html("s", rivals)) == has_star


def test_the_unseen_mean_is_of_the_same_lengths_for_all_rows_in_any_order(tmp_path):
    def figures(share):
        return {"accuracy": share, "guessing": share / 2}

    plan = {"grid": {"pos_enc": ["marker", "rotary"]}, "lengths": [20, 40]}
    short = Outcome("done", accuracy=1, lengths={"20": figures(0.8), "40": None})
    long = replace(short, lengths={"20": figures(0.8), "40": figures(0.4)})
    jobs = plan_jobs(read_sweep(plan), tmp_path)
    groups = group_by_point(dict(zip(jobs, [short, long], strict=True)))
    for order in (groups, groups[::-1]):
        unseen = {row[0].removeprefix("signal: "): row[-1] for row in length_summary(order)[1]}
        assert unseen == {"pos_enc=marker": "-", "pos_enc=rotary": "60.0", "guessing": "30.0"}
