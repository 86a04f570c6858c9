"""What a scorecard says of results that are made up for it."""

import re
import shutil
import subprocess
from itertools import combinations

import pytest
from helpers import csv_rows
from matplotlib.text import Text

from signal_task.sweeps import scorecard_report
from signal_task.sweeps.comparing import scored
from signal_task.sweeps.comparison import plan_comparison
from signal_task.sweeps.outcomes import PENDING, Outcome
from signal_task.views.charts import scorecard as charts


@pytest.fixture
def card_of(tmp_path, monkeypatch):
    """`result(job)` gives a run's accuracy, where guessing gets 0.5, or else its whole outcome."""
    monkeypatch.setattr("signal_task.sweeps.jobs.checked_task", lambda *_, **__: None)

    def made(names, result, best_rate=lambda job: 0.01, draw=False, **options):
        def outcome(job):
            if isinstance(found := result(job), Outcome):
                return found
            size = job.config.hidden**2
            exam = {"accuracy": found, "guessing": 0.5, "state_size": size}
            exams = {str(n): exam for n in job.exam.lengths} if job.tested else {}
            loss = abs(job.config.lr - best_rate(job))
            return Outcome("done", curve=[[8, loss, 1]], exams=exams, parameters=9)

        def pool(jobs, *_):
            for job in jobs:
                job.folder.mkdir(parents=True, exist_ok=True)
                yield job, outcome(job)

        with monkeypatch.context() as patch:
            if not draw:
                patch.setattr(scorecard_report, "write_pictures_and_page", lambda *_: None)
            plan = plan_comparison(names, **{"tasks": ["cups"]} | options)
            return scored(plan, tmp_path, pool, None, verbose=False)

    return made


def by_seed(**rows):
    return lambda job: rows[job.config.mixer][job.config.seed]


@pytest.mark.parametrize(("seeds", "cell"), [
    ([0.99, 0.995, 1], "▲ 99 ± 1"),
    ([0.5, 0.5, 0.5], "▼ 0 ± 0"),
    ([0.8, 1, 1], "? 87 ± 23"),
    ([0.72, 0.76, 0.8], "52 ± 8"),
    ([1, 1, 0.998], "▲ 99.9 ± 0"),
    ([0.1, 0.2, 0.3], "▼ 0 ± 0"),
    ([1, 1, Outcome("failed", "lost")], "? 100 ± 0 (2 of 3)"),
    ([1, 1, PENDING], "? 100 ± 0 (2 of 3)"),
    ([1, 1, Outcome("diverged", "NaN")], "? 67 ± 58"),
    ([1, 1, None], "? 67 ± 58"),
])  # fmt: skip
def test_a_cell(card_of, seeds, cell):
    card = card_of(["path"], by_seed(softmax=[0.69, 0.7, 0.71], path=seeds))
    assert [row[2] for row in card.table[1][:4:3]] == ["40 ± 2", cell]
    assert any("NaN at length 32, 128 and 256" in x for x in card.notes) == (seeds[-1] is None)


def test_a_mark_is_corrected_for_all_the_cells_of_its_row(card_of):
    def result(job):
        leads = job.config.mixer == "path" and job.config.task == "cups"
        return 0.7 + 0.04 * leads

    assert set(card_of(["path"], result).marks.values()) == {"▲"}
    assert not card_of(["path"], result, tasks=["cups", "recall", "flip_flop"]).marks


def test_each_seed_is_scored_at_its_own_best_rate_whatever_the_test_would_say(card_of, tmp_path):
    rates = [0.003, 0.01, 0.03]
    card = card_of(["path"], lambda job: 0.5 + 10 * job.config.lr, lambda x: rates[x.config.seed])
    assert card.of("path", "cups", "4×") == pytest.approx([20 * rate for rate in rates])
    assert {(x["seed"], x["lr"]) for x in card.scores} == set(enumerate(rates))
    tried = csv_rows(tmp_path / "tuning.csv")
    assert len(tried) == 18 and [x["chosen"] == "True" for x in tried[:9]] == [1, 0, 0, 0] * 2 + [1]


def test_a_rate_that_diverges_is_passed_over_and_one_that_fails_leaves_the_seed_open(card_of):
    def result(job):
        odd = Outcome("diverged" if job.config.seed else "failed", "why")
        return odd if job.config.lr == 0.01 else 1

    card = card_of(["path"], result)
    assert {(x["seed"], x["lr"]) for x in card.scores} == {(1, 0.003), (2, 0.003)}


def test_an_edge_is_noted_only_where_something_was_learned(card_of):
    card = card_of(["path"], by_seed(softmax=[0.51] * 3, path=[0.9] * 3), lambda job: 1)
    assert card.notes == ["path: every seed chose the highest lr on cups."]


def test_one_seed_gives_no_mark_and_no_legend_of_marks(card_of, tmp_path):
    card = card_of(["path"], by_seed(softmax=[0.5], path=[1]), quick=True)
    assert not re.search("[▲▼±]|textbf", repr(card) + (tmp_path / "table.tex").read_text())
    assert "▲" not in scorecard_report._key(card) and "seed 0 alone" in card.legend[0]


def test_a_cell_that_lacks_a_seed_establishes_nothing_however_many_it_has(card_of):
    card = card_of(["path"], by_seed(softmax=[0.5] * 4, path=[1, 1, 1, PENDING]), seeds=4)
    assert set(card.marks.values()) == {"?"}


def test_a_size_that_helps_the_baseline_as_much_earns_no_mark(card_of):
    assert not card_of(["path"], lambda job: job.config.hidden / 64, vary={"hidden": "32,64"}).marks


def test_pictures_are_drawn_again_only_if_a_score_has_changed(card_of, tmp_path, monkeypatch):
    drawn = []

    def draw(card, _form):
        drawn.append(card.names)
        for file in ("report.html", "scorecard.png"):
            (tmp_path / file).touch()

    monkeypatch.setattr(scorecard_report, "write_pictures_and_page", draw)
    for name in ("path", "path", "gla"):
        card_of([name], lambda job: 1, draw=True)
    assert drawn == [["softmax", "path"], ["softmax", "gla"]]


def test_a_row_meets_the_baseline_of_its_own_size(card_of):
    def result(job):
        return job.config.hidden / 64 + 0.2 * (job.name == "path hidden=48")

    card = card_of(["path"], result, vary={"hidden": "32,48"})
    assert {cell[0] for cell in card.marks} == {"path hidden=48"}
    lines = scorecard_report.state_panels(card)["cups, length 32"]
    assert lines["softmax"] == {32**2: [0.5] * 3, 48**2: [0.75] * 3}


def test_the_latex_bolds_what_cannot_be_told_from_the_best(card_of, tmp_path):
    rows = by_seed(softmax=[0.6] * 3, path=[1] * 3, sink=[0.9, 1, 1])
    card_of(["path", "a_b & 100%=sink"], rows, lengths=["1x"])
    text = (tmp_path / "table.tex").read_text()
    assert [re.search(r"\d+", x)[0] for x in re.findall(r"textbf{(.*?)}", text)] == ["100", "93"]
    assert all(x in text for x in ("toprule", "0, 1 and 2", "0.003, 0.01", "steps", "under swaps"))
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex to compile it")
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + r"\input{table}\end{document}")
    command = ["pdflatex", "-halt-on-error", "paper"]
    assert b"Overfull" not in subprocess.check_output(command, cwd=tmp_path)


@pytest.mark.parametrize(("rows", "tasks"), [(2, 1), (20, 1), (20, 6)])
def test_every_text_of_a_picture_is_whole_and_clear_of_the_others(rows, tasks):
    names = [f"gated_delta hidden={i}" for i in range(rows)]
    titles = [f"chomsky_missing_duplicate {i}" for i in range(tasks)]
    cells = {name: [charts.Cell(0.999, "99.9 ± 48 (9 of 10)", "▲")] * 3 * tasks for name in names}
    lines = {name: {n: [0.99, 1] for n in (32, 128, 129, 256)} for name in names}
    for figure in (
        charts.overview(cells, titles, ["1×", "4×", "8×"], 1, "A long caption. " * 12),
        charts.by_length(dict.fromkeys(titles[:2], lines), names),
    ):
        figure.draw_without_rendering()
        texts = [x for x in figure.findobj(Text) if x.get_visible() and x.get_text().strip()]
        boxes = [Text.get_window_extent(x).shrunk(0.98, 0.8) for x in texts]
        assert all(figure.bbox.contains(*x.min) and figure.bbox.contains(*x.max) for x in boxes)
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
