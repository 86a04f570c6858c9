"""Each kind of machine file gives the answers that its own tool would, or one line."""

import itertools
import json
import random
import re

import pytest
from helpers import refused, true_text

from signal_task import make_task
from signal_task.config.settings import as_config


def jflap(kind, states, transitions, more=""):
    """A state is its name and its inner XML. A transition is two ids and its inner XML."""
    nodes = (f'<state id="{i}" name="{x}">{inner}</state>' for i, (x, inner) in enumerate(states))
    edges = (f"<transition><from>{a}</from><to>{b}</to>{x}</transition>" for a, b, x in transitions)
    body = "\n".join([*nodes, *edges])
    head = f'<?xml version="1.0"?>\n<structure><type>{kind}</type>{more}'
    return f"{head}\n<automaton>{body}</automaton></structure>\n"


def read(label):
    return f"<read>{label}</read>"


def does(label, write, move):
    return f"{read(label)}<write>{write}</write><move>{move}</move>"


START, FINAL = ("s", "<initial/>"), ("qα", "<final/>")
SITE = """input: '10'
blank: ' '
start state: flip
synonyms:
  stop: {L: done}
table:
  flip:
    0: {write: '1', R}
    '1': {write: 0, R}
    [' ', x]: stop
  done:
"""
MOORE = [("s", "<initial/><output>0</output>"), ("t", "<output>1</output>")]
FILES = {
    "nfa": (
        jflap("fa", [START, FINAL], [(0, 0, read("ab")), (0, 1, "<read/>"), (1, 1, read("c"))]),
        {"": "accept", "ababc": "accept", "a": "reject", "cab": "reject"},
    ),
    "mealy": (
        jflap(
            "mealy",
            [START],
            [(0, 0, f"{read(x)}<transout>{y}</transout>") for x, y in ["ab", "ba"]],
        ),
        {"aab": "bba", "": ""},
    ),
    "moore": (
        jflap("moore", MOORE, [(0, 1, read("a")), (1, 0, read("a"))]),
        {"": "0", "aa": "010"},
    ),
    "turing": (
        jflap("turing", [START, FINAL], [(0, 0, does("a", "b", "R")), (0, 1, does("", "c", "S"))]),
        {"aa": "accept: bbc", "ab": "reject: bb", "": "accept: c"},
    ),
    "site": (SITE, {"10": "done: 01", "1x1": "done: 0x1", "": "done:"}),
    "exported": (f"name: flip\nsource code: {json.dumps(SITE)}\n", {"110": "done: 001"}),
    "beaver": ("1RB1LB_1LA1RZ\n", {"": "Z: 1111"}),
    "our nfa": (
        "start: 00\naccept: [01]\ntransitions:\n  00: {a: [00, 01], b: 00}\n  01: {ε: [01]}\n",
        {"": "reject", "ba": "accept", "ab": "reject"},
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, name):
    text, answers = FILES[name]
    forms = text, text.replace("\n", "\r\n"), f"\ufeff{text}", "\n" + text.replace("\n", "\n\n")
    for number, saved in enumerate([*(x.encode() for x in forms), text.encode("utf-16")]):
        (file := tmp_path / f"{number}.txt").write_bytes(saved)
        task = make_task(as_config({"machine": file}))
        assert {typed: true_text(task, typed) for typed in answers} == answers


def test_a_deterministic_automaton_keeps_its_names_and_a_dialect_settles_a_label(tmp_path):
    (file := tmp_path / "a.jff").write_text(
        jflap("fa", [START, FINAL], [(0, 1, read("a,b"))]), "utf-8"
    )
    choice, string = (
        make_task(as_config({"machine": file, "dialect": x})) for x in ("opendsa", "jflap")
    )
    assert choice.table.states == ("s", "qα", "trap") and true_text(choice, "b") == "accept"
    assert [true_text(string, x) for x in ("b", "a,b")] == ["reject", "accept"]


@pytest.mark.parametrize(("text", "cause"), [
    (jflap("pda", [START], []), "pushdown"),
    (jflap("turing", [START], [], "<tapes>2</tapes>"), "several tapes"),
    (jflap("turingbb", [START], []), "building blocks"),
    (jflap("turing", [START], [(0, 0, does("a", x, "R")) for x in "ab"]), "nondeterministic"),
    (jflap("fa", [START], [(0, 0, read("λ"))]), "dialect"),
    (jflap("fa", [START], [(0, 5, read("a"))]), "damaged"),
    (FILES["nfa"][0][:-30], "damaged"),
    ('<!DOCTYPE x [<!ENTITY a "b">]><structure>&a;</structure>', "entities"),
    (SITE.replace("L: done", "L: dome"), "dome"),
    ("1RB1L_1LA1RZ", "triples"),
    ("start: r0\nstates: [r0]\naccept: []\ntransitions: {r0: {a: r2}}", "r2"),
], ids=lambda x: x[:12])  # fmt: skip
def test_what_we_do_not_run_is_named(tmp_path, text, cause):
    (tmp_path / "machine").write_text(text, "utf-8")
    assert cause in refused("train", "--machine", tmp_path / "machine")


@pytest.mark.parametrize(("pattern", "cause"), [
    (r"(a)\1", "back-reference"), ("(a|b)*a(a|b){30}", "limit"), ("a{99999999}", "limit"),
    ("(a", "not a regular"), ("a(?=b)", "look-ahead"),
])  # fmt: skip
def test_an_expression_past_our_limits_is_refused(pattern, cause):
    assert cause in refused("train", "--regex", pattern)


def expression(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "c", "[ab]", "[^a]", ".", "", "(?i:A)"])
    form = rng.choice(["{}{}", "({}|{})", "({})*{}", "({})+?{}", "({})?{}", "({}){{1,2}}{}"])
    return form.format(expression(rng, depth - 1), expression(rng, depth - 1))


@pytest.mark.parametrize("seed", range(15))
def test_an_expression_agrees_with_fullmatch(seed):
    pattern = expression(random.Random(seed), 2) + "c?"
    task = make_task(as_config({"regex": pattern, "alphabet": "abc"}))
    for text in ("".join(x) for n in range(5) for x in itertools.product("abc", repeat=n)):
        assert (true_text(task, text) == "accept") == bool(re.fullmatch(pattern, text)), text
