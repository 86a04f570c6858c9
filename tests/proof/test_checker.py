"""The checker, as an opponent would try it."""

import ast
import copy
import io
import itertools
import json
import math
import os
import shutil
import sys
import zipfile
from collections import Counter
from pathlib import Path
from types import ModuleType, SimpleNamespace

import mpmath
import numpy as np
import pytest
import torch
from exact import apply, encoded, exact, stretch
from helpers import (
    ROOT,
    as_run,
    cli,
    python,
    random_machine,
    random_turing,
    refused,
    report,
    untrained,
    with_model,
)
from threadpoolctl import threadpool_info, threadpool_limits

import signal_task
from signal_task import checker, make_task
from signal_task.analysis.generating import generate_batch
from signal_task.analysis.reading import KeyValueCache
from signal_task.config.resolve import as_config
from signal_task.proof.windows import argument
from signal_task.proof.windows.runs import RunArgument

pytestmark = pytest.mark.usefixtures("registries")
SOURCE = Path(checker.__file__).read_text("utf-8")
STORED = ROOT / "tests/fixtures/certificate_1.npz"
THREES = ROOT / "tests/fixtures/files_7a60788/table/finished"
# A larger number makes the search for unsound verdicts longer.
DAMAGED = int(os.environ.get("DAMAGED_MODELS", "60"))


def grid(seed):
    table = np.random.default_rng(seed).integers(3, size=(3, 3, 3))
    parts = {"name": "grid", "values": range(3), "reads": [(-1, 1), (0, -1), (-1, -1)]}
    return type("Grid", (signal_task.GridTask,), parts | {"cell": lambda _, *x: int(table[x])})


RULES = [
    lambda: {"task": "addition"},
    lambda: {"task": "multiplication", "base": 3},
    lambda: {"task": "subtraction"},
    lambda: {"task": "even_pairs"},
    lambda: {"regex": "(a|b)*abb"},
    lambda: {"task": random_machine(1, inputs=2, outputs=2)},
    lambda: {"task": grid(0)},
    *(lambda seed=seed: {"task": random_turing(seed)} for seed in range(5)),
]


def rule_of(task, module=checker):
    data = json.loads(json.dumps(task.rule_as_data()))
    return module.RULES[data["kind"]](data)


def assert_derives_the_task(settings, module=checker):
    task = make_task(as_config(settings))
    rule, kind = rule_of(task, module), task.answer_kind
    assert len(rule.tokens) == len(kind.vocabulary) and rule.sharing == task.sharing
    assert rule.slots == list(task.slots.values())
    # Pytest would take an hour to print how two large sets differ, so only the count is compared.
    assert len(set(rule.cases()) ^ set(map(tuple, task.windows().tolist()))) == 0
    sizes = [kind.positions(n) for n in range(rule.shortest, 2)]
    counted = sum(
        task.count_prompts(n) * (min(size + 1, rule.prompt_size(2)) - rule.prompt_size(n))
        for n, size in enumerate(sizes, rule.shortest)
    )
    assert sum(map(len, module.short_texts(rule, 2).values())) == counted
    for length in range(rule.shortest, 3):
        assert rule.count(length) == task.count_prompts(length)
        rows, size = kind.rows(task.every_prompt(length)), rule.prompt_size(length)
        assert size == kind.first(length) + 1
        texts = {tuple(text[:size]): (text, ids) for text, ids in rule.texts(length, len(rows[0]))}
        for row in rows[:: 1 + len(rows) // 50]:
            text, ids = texts[tuple(row[:size].tolist())]
            n, given = min(len(row), len(text)), task.position_ids(row[None]).reshape(len(row), -1)
            own = np.array([[-1 if x is None else x for x in each] for each in ids[:n]])
            assert text[:n] == row[:n].tolist()
            assert (own + ([1, 0, 0] if kind.open_ended else 0) == given[:n]).all()


@pytest.mark.parametrize("settings", RULES)
def test_it_derives_the_tokens_ids_and_cases_that_the_prover_has(settings):
    assert_derives_the_task(settings())


def opened(run, folder, module=checker):
    return module.read(run.write_certificate(folder / "model.npz"))


def leaning(seed, lead, **settings):
    """An untrained model whose heads prefer the slots by so little that rivals matter."""
    model, task = untrained(pos_enc="clipped", hidden=6, heads=3, seed=seed, **settings)
    scheme, slots = (
        model.requires_grad_(False).encoder.scheme,
        sorted({*task.slots.values()}, key=str),
    )
    scheme.table *= 0.1
    for head, row in enumerate(scheme.table):
        row[scheme.offsets().index(slots[head % len(slots)])] += lead / 16
    return model, task


def assert_holds(found, real):
    """NaN fails, as it bounds nothing."""
    assert found.mid.size and np.isfinite(found.radius).all()
    assert (abs(np.array(real.tolist(), float) - found.mid) <= found.radius).all()


def test_a_range_of_nan_does_not_pass_for_one_that_holds():
    with pytest.raises(AssertionError):
        assert_holds(checker.Range.box(np.zeros((1, 1)), np.full((1, 1), np.nan)), np.zeros((1, 1)))


def assert_ranges_hold_torch(folder, seed, module=checker):
    settings = RULES[[0, 1, 2, 5, 7, 8][seed % 6]]() | {
        "norm": ["post", "pre", "none"][seed // 2 % 3]
    }
    model, task = leaning(seed, [2.5, 4, 30][seed % 3], **settings)
    weights, shape, rule = opened(as_run(model, task), folder, module)
    bounds, rng = module.Model(weights, shape, module.FLOAT32), np.random.default_rng(seed)
    attention, tap = module.Attention(bounds, rule), "encoder.layers.0.attention.heads"
    for length in (1, 2, 12 if "base" in settings else 60):
        crowds = task.prompts(np.repeat(rng.integers(task.choices, size=(2, 1)), length, 1))
        rows = task.answer_kind.rows(np.vstack([task.sample(rng, 3, length), crowds]))
        first, asked = rule.prompt_size(length) - 1, task.answer_kind.labels(rows) >= 0
        logits, taps = signal_task.record(model, torch.tensor(rows), tap)
        cases = task.windows_in(rows)[asked[:, first:]]
        heads = attention.in_case(first + 1, cases)
        assert np.isfinite(heads.rad).all()
        assert_holds(heads, taps[tap].transpose(1, 2).flatten(2)[asked])
        ids = torch.tensor(task.position_ids(rows))
        with KeyValueCache(model, None if ids.dim() == 3 else ids, task.classes) as reader:
            cached = reader.next_logits(torch.tensor(rows[:, : first + 1]))
        opening = attention.in_case(first + 1, task.windows_in(rows)[:, 0])
        for detail in range(3):
            assert_holds(bounds.logits(cases[:, 0], heads, detail), logits[asked])
            assert_holds(bounds.logits(rows[:, first], opening, detail), cached)
            right = logits[asked].gather(1, torch.tensor(cases[:, -1:]))
            lead = (right - logits[asked]).scatter(1, torch.tensor(cases[:, -1:]), math.inf).amin(1)
            found = module.leads(bounds, lambda _, x=heads: x, cases, detail)
            assert np.isfinite(found).all() and (found <= lead.numpy()).all()
    for ids, texts in module.short_texts(rule, 2).items():
        texts = np.array(texts[:30])
        full = task.position_ids(task.source.some_rows(1, 1))
        given = None if full.ndim == 3 else torch.tensor(full[: len(ids)])
        found = bounds.logits(texts[:, 0], attention.in_text(ids, texts), 2)
        assert_holds(found, model(torch.tensor(texts[:, 1:-1]), given)[:, -1])
        assert found.radius.max() < 0.1


@pytest.mark.parametrize("seed", range(12))
def test_torchs_logits_lie_inside_the_ranges(tmp_path, seed):
    assert_ranges_hold_torch(tmp_path, seed)


@pytest.mark.parametrize("seed", range(12))
def test_logits_of_400_digits_lie_inside_the_exact_ranges(tmp_path, seed):
    model, task = leaning(seed, 4, task="division", norm=["post", "pre", "none"][seed % 3])
    table = model.encoder.scheme.table.clone()
    stretch(model, rng := np.random.default_rng(seed))
    most = 1e2 if task.config.norm == "none" else 1e6  # or the logits would pass what is bounded
    for weight in model.parameters():
        weight.clamp_(-most, most)
    model.encoder.scheme.table.copy_(table)
    weights, shape, rule = opened(as_run(model, task), tmp_path)
    bounds, (row,) = checker.Model(weights, shape, checker.EXACT), task.source.draw(rng, 1, 4)
    ids = torch.tensor(task.position_ids(row[None]))
    bias = exact(16 * table[:, model.encoder.scheme.entries(ids[-1:], ids)[0]]) * mpmath.log(
        len(row)
    )
    x = encoded(model.encoder, exact(model.encoder.embed.weight[row]), -1, lambda s: s + bias)
    cases = task.windows_in(row[None])[:, -1]
    with np.errstate(all="ignore"):
        heads = checker.Attention(bounds, rule).in_case(len(row), cases)
        assert_holds(bounds.logits(cases[:, 0], heads, 2), apply(model.decoder.classify, x))


def assert_each_step_holds_its_results(module=checker):
    rng = np.random.default_rng(0)
    weights = {f"{x}.bias": rng.normal(size=8).astype("f4") for x in ("map", "norm")}
    weights |= {
        "map.weight": rng.normal(size=(8, 8)).astype("f4"),
        "norm.weight": weights["map.bias"],
    }
    model, tensors = (
        module.Model(weights, {"heads": 1, "reach": 1}, module.FLOAT32),
        [*map(torch.tensor, weights.values())],
    )
    steps = [
        (lambda x: model.linear("map", x), lambda x: x @ tensors[2].to(x).T + tensors[0]),
        (
            lambda x: model.norm("norm", x),
            lambda x: torch.layer_norm(x, [8], tensors[3].to(x), tensors[1].to(x)),
        ),
        (model.relu, torch.relu),
        (lambda x: model.add(x, model.relu(x)), lambda x: x + x.relu()),
    ]
    for (bound, real), size, shift in itertools.product(steps, (0, 0.01, 1), (0, 1000)):
        mid = (rng.normal(size=(500, 8)) + shift).astype("f4").astype(float)
        x = module.Range(mid, size * rng.random((500, 8)), size * rng.normal(size=(500, 2, 8)))
        along, across = rng.choice([-1, 1], (500, 2, 1)), rng.choice([-1, 1], (500, 8))
        corner = torch.tensor(mid + (along * x.moves).sum(1) + across * x.rad)
        found, value = bound(x), real(corner if size else corner.float()).numpy()
        assert (abs(value - found.mid - (along * found.moves).sum(1)) <= found.rad).all()
    stand_in, cases = SimpleNamespace(logits=lambda *_: x), np.zeros((500, 1), int)
    real = corner[:, 0] - corner[:, 1:].amax(1)
    assert (module.leads(stand_in, id, cases, 0) <= real.numpy()).all()
    # The sum of two unrelated values is rounded, and float32 may overflow on huge ones.
    a, b = (module.Range.box(np.array([[x]]), np.zeros((1, 1))) for x in (1.0, 2.0**-30))
    assert model.add(a, b).rad > 2.0**-30
    assert np.isnan(module.Range.box(np.array([[2.0**70]]), np.zeros((1, 1))).size).all()


def verdicts(weights, shape, rule, module=checker):
    return [bool(margin > 0) for margin, _ in module.check(weights, shape, rule).values()]


def assert_bad_certificates_fail(module=checker):
    weights, shape, rule = module.read(STORED)
    assert verdicts(weights, shape, rule, module) == [True, True]

    def with_exponents(*values):
        table = np.array([values], "f4") / 16
        return verdicts(weights | {"encoder.scheme.table": table}, shape, rule, module)

    big = 75_161_920
    assert with_exponents(big, big, big, big + 8, big) == [True, False]
    assert with_exponents(8.001, 0, 0, 9, 0) == [False, False]  # A large enough crowd wins.
    assert with_exponents(0, 0, 0, 9, 0) == [True, True]
    assert with_exponents(-9, -9, 9.5, 9, -9) == [False, False]
    swapped = {"decoder.classify.weight": weights["decoder.classify.weight"][::-1]}
    assert verdicts(weights | swapped, shape, rule, module) == [False, False]


def assert_sound(folder, module):
    assert_each_step_holds_its_results(module)
    for seed in (0, 4):
        assert_ranges_hold_torch(folder, seed, module)
    for settings in (RULES[i] for i in (1, 4, 6, 7, 9, 0)):
        assert_derives_the_task(settings(), module)
    assert_bad_certificates_fail(module)


def test_the_unbroken_checker_passes_what_the_broken_ones_must_fail(tmp_path):
    assert_sound(tmp_path, checker)


@pytest.mark.parametrize(("old", "new"), [
    ("(x.rad + error * x.size) @", "x.rad @"),
    ("(x.rad + error * x.size) @", "(error * x.size) @"),
    ("+ self.u * (x.size + update.size)", ""),
    ("moves[:, : x.moves.shape[1]] += x.moves", "pass"),
    ("slope * x.rad + half +", "slope * x.rad +"),
    ("x.rad + mean(x.rad) + error", "x.rad + mean(x.rad)"),
    ("x.rad + mean(x.rad) + error", "x.rad + error"),
    ("middle - along / middle", "middle"),
    ("+ x.size * doubt", ""),
    ("size[size > LARGEST] = np.nan", "pass"),
    ("SPEED, EPSILON = 16", "SPEED, EPSILON = 15"),
    ("(2 * LOG_ULPS + 5) * self.u * highest", "0"),
    ("1 - gaps[far].min(0)", "-gaps[far].min(0)"),
    ("np.minimum(content * self.rivals(fewest)[:, None], 1) * farthest", "0"),
    ("- (logits.mid + rad) - moves", "- (logits.mid + rad)"),
    ("- (logits.mid + rad) - moves", "- logits.mid - moves"),
    ("range(rule.shortest, length)", "range(0)"),
    ("line == -1 and key[2]", "False"),
    ("np.ndindex(base, base, 2)", "np.ndindex(base, base, 1)"),
    ("range(base * (b + 1))", "range(base * b)"),
    ("for size in range(5)", "for size in range(3)"),
    ("for state in after_leaving", "for state in ()"),
    ("for x, column in enumerate(self.columns)", "for x, column in enumerate(self.columns[:-1])"),
    ("anything if above < edge else [edge]", "[edge]"),
])  # fmt: skip
def test_a_broken_step_is_noticed(tmp_path, monkeypatch, old, new):
    assert SOURCE.count(old) == 1
    monkeypatch.setitem(sys.modules, "broken", broken := ModuleType("broken"))
    exec(SOURCE.replace(old, new), vars(broken))
    with pytest.raises(AssertionError):
        assert_sound(tmp_path, broken)


@pytest.fixture
def bounds_alone(monkeypatch):
    """Both programs list only the shortest inputs, so that their bounds must do the work."""
    for name in ("MAX_TOKENS", "FIRST_TOKENS"):
        monkeypatch.setattr(f"signal_task.proof.windows.argument.{name}", 100)
    for name in ("search", "try_real_inputs"):
        monkeypatch.setattr(
            f"signal_task.proof.windows.argument.WindowArgument.{name}", lambda *_: None
        )
    monkeypatch.setattr(RunArgument, "_wrong_run", lambda _: None)
    monkeypatch.setattr(checker, "BUDGETS", [8])


@torch.no_grad()
def randomly_damaged(model, rng):
    """Half of the time, the damage is to the exponents."""
    model = copy.deepcopy(model)
    weight = [*model.parameters()][rng.choice([1, rng.integers(len(model.state_dict()))])]
    weight += torch.tensor(rng.normal(size=weight.shape)) * 10 ** rng.uniform(-1.3, 0.2)
    return model


@pytest.mark.slow
@torch.no_grad()
def test_neither_program_passes_a_model_that_brute_force_finds_wrong(tmp_path, bounds_alone):
    run, seen = signal_task.open_run(THREES), set()
    task, rng = run.task, np.random.default_rng(0)
    prompts = [*map(task.every_prompt, range(1, 9)), task.sample(rng, 4, 200)]
    rows = [task.answer_kind.rows(x) for x in prompts]
    labels = [torch.tensor(task.answer_kind.labels(x)) for x in rows]
    for _ in range(DAMAGED):
        model = randomly_damaged(run.model, rng)
        said = (model(torch.tensor(x)).argmax(-1) for x in rows)
        right = all(((x == y) | (y < 0)).all() for x, y in zip(said, labels, strict=True))
        weights, shape, rule = opened(damaged := with_model(run, model), tmp_path)
        passed = bool(damaged.prove()), *verdicts(weights, shape, rule)
        assert right or not any(passed)
        seen.add((right, all(passed)))
        if all(passed):  # The same weights must fail with another table.
            state, column = rng.integers(3), rng.integers(2)
            rule.next_state[state][column] = (rule.next_state[state][column] + 1) % 3
            assert verdicts(weights, shape, rule) == [False, False]
    assert seen >= {(True, True), (False, False)}


@pytest.mark.slow
@torch.no_grad()
def test_neither_program_passes_a_turing_model_with_a_wrong_run(tmp_path, bounds_alone, turing_run):
    run, seen = signal_task.open_run(turing_run), Counter()
    task, kind, rng = run.task, run.task.answer_kind, np.random.default_rng(0)
    prompts = [*map(task.every_prompt, range(1, 5)), task.sample_balanced(rng, 4, 20)]
    places = [40, 40, 40, 40, 300]
    truths = [
        [kind.true_answer(x, n) for x in each] for each, n in zip(prompts, places, strict=True)
    ]
    for _ in range(DAMAGED):
        model = randomly_damaged(run.model, rng)
        right = all(
            generate_batch(model, task, each, max_new_tokens=n) == truth
            for each, n, truth in zip(prompts, places, truths, strict=True)
        )
        weights, shape, rule = opened(damaged := with_model(run, model), tmp_path)
        passed = bool(damaged.prove()), *verdicts(weights, shape, rule)
        assert right or not any(passed)
        seen[right, all(passed)] += 1
    assert seen[True, True] and seen[False, False], seen


def test_torchs_functions_are_as_accurate_as_the_claim_assumes():
    x, u = torch.linspace(-80, 80, 100_001), 2.0**-24
    for function, values, ulps in [
        (torch.exp, x, checker.EXP_ULPS),
        (torch.log, torch.arange(2.0, 2**20), checker.LOG_ULPS),
        (torch.sqrt, x.exp(), checker.SQRT_ULPS),
    ]:
        assert (function(values) / function(values.double()) - 1).abs().max() <= 2 * ulps * u
    # With these values, the fused kernel's output is the weight of the second key.
    scores = torch.stack([0 * x, -x.abs()], 1)[:, None, None]
    zeros, values = (
        torch.zeros(len(x), 1, 64, 8),
        torch.eye(
            64,
            8,
        )
        .roll(1, 0)
        .expand(len(x), 1, 64, 8),
    )
    mask = torch.nn.functional.pad(scores, (0, 62), value=-math.inf)
    found = torch.nn.functional.scaled_dot_product_attention(zeros[:, :, :1], zeros, values, mask)
    error = found[:, 0, 0, 0] / scores.double().softmax(-1)[:, 0, 0, 1] - 1
    assert error.abs().max() <= 2 * checker.EXP_ULPS * u


def test_a_row_of_a_million_tokens_lies_inside_the_ranges(tmp_path):
    run, tap = signal_task.open_run(THREES), "encoder.layers.0"
    weights, shape, rule = opened(run, tmp_path)
    bounds = checker.Model(weights, shape, checker.FLOAT32)
    rows = run.task.answer_kind.blank_rows(run.task.sample(np.random.default_rng(0), 1, 2**19))
    rows[0, 2**19 + 1 :] = 2  # The claim is about the last query, whatever the rivals are.
    ids, layer = torch.tensor(run.task.position_ids(rows)), run.model.get_submodule(tap)
    with torch.no_grad():
        x = run.model.encoder.embed(torch.tensor(rows))
        q, k, v = layer.attention.to_heads(x[:, -1:], x, x)
        bias = run.model.encoder.scheme.bias(q, ids)
        fused = torch.nn.functional.scaled_dot_product_attention(q, k, v, bias)
        plain = (q @ k.mT / math.sqrt(q.size(-1)) + bias).softmax(-1) @ v
    case = np.array([[2, rows[0, 2**19 - 1], rows[0, 2**19 - 2], 2, 0]])
    for real in (fused, plain):
        assert_holds(checker.Attention(bounds, rule).in_case(2**20, case), real.flatten(1))


def test_a_copy_of_the_one_file_checks_what_prove_wrote(tmp_path, turing_run, addition_run):
    imports = [x for x in ast.walk(ast.parse(SOURCE)) if isinstance(x, ast.Import | ast.ImportFrom)]
    used = {(getattr(x, "module", None) or x.names[0].name).split(".")[0] for x in imports}
    assert used - sys.stdlib_module_names == {"numpy"}
    shutil.copy(checker.__file__, tmp_path)
    found = report("prove", addition_run, "--certificate", tmp_path / "add.npz")
    result = python("-I", "checker.py", "add.npz", cwd=tmp_path)
    assert (result.code, result.out.count("holds:")) == (0, 2)
    assert found["weights_sha256"] in result.out and found["version"]
    result = cli("check", signal_task.open_run(turing_run).write_certificate(tmp_path / "tm.npz"))
    assert result.code == 0 and "C, 0 -> 1, R, Z" in result.out


def test_the_command_checks_on_one_thread(monkeypatch):
    def most_threads(_):
        return max(x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas")

    monkeypatch.setattr(checker, "main", most_threads)
    with threadpool_limits(2, "blas"):
        assert most_threads(None) == 2 and cli("check", STORED).code == 1


def test_without_a_certificate_one_line_says_why(tmp_path, proved_run, tiny_run):
    for run, cause, code in [(proved_run, "local rules", 2), (tiny_run, "not proved", 1)]:
        result = cli("prove", "--ckpt", run, "--certificate", tmp_path / "a.npz")
        assert result.code == code and cause in result.err.splitlines()[-1]
    assert not [*tmp_path.iterdir()]


def edited(change):
    arrays = dict(np.load(STORED))
    about = json.loads(arrays["about"].item())
    change(arrays, about)
    np.savez_compressed(file := io.BytesIO(), **arrays | {"about": json.dumps(about)})
    return file.getvalue()


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("about.npy", content)
    return file.getvalue()


@pytest.mark.parametrize(("content", "cause"), [
    (lambda: STORED.read_bytes()[:-99], "zip"),
    (lambda: zipped(bytes(2**26)), "too much"),
    (lambda: edited(lambda x, _: x.update(extra=np.array([print]))), "pickle"),
    (lambda: edited(lambda x, _: x.update(extra=np.zeros(1, "f4"))), "do not fit"),
    (lambda: edited(lambda x, _: x["encoder.scheme.table"].fill(np.nan)), "NaN"),
    (lambda: edited(lambda x, _: x["encoder.scheme.table"].fill(3e36)), "huge"),
    (lambda: edited(lambda _, x: x.update(format=2)), "format"),
    (lambda: edited(lambda _, x: x["model"].update(reach=10**9)), "whole numbers"),
    (lambda: edited(lambda _, x: x["rule"].update(next_state=[[0, -1]] * 3)), "whole numbers"),
    (lambda: edited(lambda _, x: x["rule"].update(alphabets=[["a"] * 99] * 9)), "too large"),
    (lambda: edited(lambda _, x: x["rule"].update(kind="\nholds")), "unknown"),
])  # fmt: skip
def test_a_bad_file_gets_one_line(tmp_path, content, cause):
    (tmp_path / "bad.npz").write_bytes(content())
    assert cause in refused("check", tmp_path / "bad.npz")


def test_another_table_names_a_case_that_fails(tmp_path):
    def swap(_, about):
        about["rule"]["next_state"][2] = [2, 2]

    (tmp_path / "a.npz").write_bytes(edited(swap))
    result = cli("check", tmp_path / "a.npz")
    assert result.code == 1 and "must follow" in result.out and "holds:" not in result.out


def test_a_turing_machines_accepting_states_are_printed_and_must_halt(tmp_path):
    stored = ROOT / "tests/fixtures/runs_ba79dda/turing.npz"
    result = cli("check", stored)
    assert result.code == 0 and "accepts if it halts in done," in result.out
    assert "in float32 on a CPU" in result.out
    for accept, cause in [([0], "must halt"), ([3], "whole numbers")]:
        arrays = dict(np.load(stored))
        about = json.loads(arrays["about"].item())
        about["rule"]["accept"] = accept
        np.savez(tmp_path / "a.npz", **arrays | {"about": json.dumps(about)})
        assert cause in refused("check", tmp_path / "a.npz")


def test_a_certificate_replaces_only_a_certificate_and_its_path_is_tried_first(
    tmp_path, monkeypatch, tiny_run
):
    np.savez(tmp_path / "mine.npz", x=np.arange(3))
    shutil.copy(STORED, older := tmp_path / "older.npz")
    result = cli("prove", "--ckpt", tiny_run, "--certificate", older)
    assert result.code == 1 and "older.npz is an earlier one" in result.err
    assert older.read_bytes() == STORED.read_bytes()
    assert cli("prove", "--ckpt", THREES, "--certificate", older).code == 0
    monkeypatch.setattr(signal_task.Run, "prove", None)  # Calling it would be a traceback.
    for name, cause in [
        ("mine.npz", "no certificate"),
        ("a.txt", ".npz"),
        ("mine.npz/a.npz", "file"),
    ]:
        assert cause in refused("prove", "--ckpt", THREES, "--certificate", tmp_path / name)
    assert np.load(tmp_path / "mine.npz")["x"].tolist() == [0, 1, 2]


@pytest.mark.slow
@torch.no_grad()
def test_an_empty_input_that_is_too_close_to_call_is_not_proved(tmp_path, monkeypatch):
    run = signal_task.train(regex="a*", alphabet="b", steps=400, folder=tmp_path, verbose=False)
    assert run.prove()
    real = argument._margins

    def with_a_tie(model, task, prompts):
        empty = task.answer_kind.input_length(prompts.shape[1]) == 0
        return real(model, task, prompts).clamp(max=-1e-9 if empty else math.inf)

    monkeypatch.setattr(argument, "_margins", with_a_tie)
    proof = run.prove()
    assert proof.verdict == "undecided" and "the empty input is too close" in proof.reason
