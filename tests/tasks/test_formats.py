"""Each kind of machine file gives the answers that its own tool would, or one line."""

import itertools
import json
import random
import re
from types import SimpleNamespace

import pytest
from helpers import refused, true_text

from signal_task import make_task
from signal_task.config.resolve import as_config
from signal_task.tasks.formats.regex import read_regex


def jflap(kind, states, transitions, more=""):
    """A state is its name and its inner XML. A transition is two ids and its inner XML."""
    nodes = (f'<state id="{i}" name="{x}">{inner}</state>' for i, (x, inner) in enumerate(states))
    edges = (f"<transition><from>{a}</from><to>{b}</to>{x}</transition>" for a, b, x in transitions)
    body = "\n".join([*nodes, *edges])
    head = f'<?xml version="1.0"?>\n<structure><type>{kind}</type>{more}'
    return f"{head}\n<automaton>{body}</automaton></structure>\n"


def jflap_8(alphabet, moves, kind="fsa"):
    """It starts in state 0, and accepts in state 1."""

    def state(number, tag="state"):
        return f"<{tag}><name>q{number}</name><id>{number}</id></{tag}>"

    edges = (f"<input>{x}</input>{state(a, 'from')}{state(b, 'to')}" for a, x, b in moves)
    parts = {
        "input_alph": "".join(f"<symbol>{x}</symbol>" for x in alphabet),
        "start_state": state(0),
        "transition_set": "".join(f"<fsa_trans>{x}</fsa_trans>" for x in edges),
        "state_set": state(0) + state(1),
        "final_states": state(1),
    }
    text = "\n".join(f'<structure type="{k}">{x}</structure>' for k, x in parts.items())
    for outer in (kind, "transition_graph", "editor_panel"):
        text = f'<structure type="{outer}">{text}</structure>'
    return text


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
    "range": (
        jflap("fa", [START, FINAL], [(0, 1, read("[3-6]"))]),
        {"3": "accept", "5": "accept", "": "reject", "44": "reject"},
    ),
    "wildcards": (
        jflap(
            "turing",
            [START, ("t", ""), FINAL],
            [
                (0, 1, does("!a", "x", "R")),
                (0, 0, does("a", "~", "R")),
                (0, 0, does("b", "c", "R")),
                (1, 2, does("~", "~", "S")),
            ],
        ),
        {"aa": "accept: aax", "abca": "accept: acxa", "": "accept: x"},
    ),
    "any but the blank": (
        jflap("turing", [START, FINAL], [(0, 0, does("!", "b", "R")), (0, 1, does("", "a", "S"))]),
        {"aba": "accept: bbba"},
    ),
    "jflap 8": (
        jflap_8("abc", [(0, "ab", 0), (0, "", 1)]),
        {"": "accept", "abab": "accept", "a": "reject", "c": "reject"},
    ),
    "jflap 8 with words": (
        jflap_8(["if", "x"], [(0, "if x", 1)]),
        {"if x": "accept", "x": "reject"},
    ),
    "jflap 8 with words that touch": (
        jflap_8(["coin", "push bar"], [(0, "coinpush bar", 1), (1, "push bar", 1)]),
        {
            "coin, push bar": "accept",
            "coin push bar push bar": "accept",
            "coin,push bar": "accept",
            "push bar ,coin": "reject",
        },
    ),
    "an empty move in every state": (
        "start: p\naccept: [q]\ntransitions:\n  p: {x: p, ε: q}\n  q: {y: q, ε: p}\n",
        {"xy": "accept", "yx": "accept", "": "accept"},
    ),
    "epsilon as a letter": (
        "alphabet: [ε]\nstart: p\naccept: [q]\ntransitions:\n  p: {ε: q}\n  q: {ε: p}\n",
        {"ε": "accept", "εε": "reject", "": "reject"},
    ),
    "the site's habits": (
        "input: null\nblank: _\nstart state: s\nsynonyms: {R: {L: stop}}\ntable:\n  s:\n\t# c\n"
        "    [0, 1, a]: {write: a, R}\n    a: {write: 01, R}\n    00: {write: b, R}\n"
        "    ',': R\n    _: {R: stop}\n  stop: []\n",
        {"01a,": "stop: aa1,"},
    ),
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
    (jflap("fa", [START], [(0, 0, read("[0-9]x"))]), "one range"),
    (jflap("turing", [START], [(0, 0, does("a,b}w", "w", "R"))]), "variables"),
    (jflap("turing", [START], [(0, 0, does(x, "a", y)) for x, y in ["~L", "aR"]]), "nondeterm"),
    (jflap_8("a", [], "pda"), "finite automata only"),
    (jflap_8("a", [(0, "b", 1)]), "not in its alphabet"),
    (jflap_8(["a", "b", "ab"], [(0, "abb", 1)]), "can be read as 'ab b' or as 'a b b'"),
    (jflap_8("a", [(0, "a", 2)]), "damaged"),
    ("<html/>", "not JFLAP's"),
    (" \n", "the file is empty"),
    ("# to do\n", "the file is empty"),
    (f"```yaml\n{SITE}```\n", "line 1 is a Markdown fence"),
    (SITE.replace("  done", "\xa0 done"), "line 11 has a no-break space"),
    ("start: p\naccept: []\ntransitions: {p: {a:\xa0p}}", "line 3 has a no-break space"),
    ("start: p\naccept: []\ntransitions: {p: {a: ''}, '': {a: p}}", "needs a name"),
    ("start: p\naccept: []\ntransitions: {p: {a: [p, '']}}", "needs a name"),
    ("start: r0\nstates: [r0]\naccept: []\ntransitions: {r0: {a: r2}}", "r2"),
], ids=lambda x: x[:12])  # fmt: skip
def test_what_we_do_not_run_is_named(tmp_path, text, cause):
    (tmp_path / "machine").write_text(text, "utf-8")
    assert cause in refused("train", "--machine", tmp_path / "machine")


@pytest.mark.parametrize(("pattern", "cause"), [
    (r"(a)\1", "back-reference"), ("(a|b)*a(a|b){30}", "limit"), ("a{99999999}", "limit"),
    ("(a", "not a regular"), ("a(?=b)", "look-ahead"), ("a(?!)", "look-ahead"),
    (r"\D+", "--option alphabet="), ("[^a]+", "--option alphabet="),
    (r"(\w*){300}a\w{12}", "6,000,000 moves"), ("a{100}", "limit of 100 symbols to reach"),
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


@pytest.mark.parametrize("pattern", [r"(?a:\w)é?", r"(?a)(?u:\w)\w?", "(?i:a)é", "(?i)a(?-i:é)"])
def test_a_flag_acts_within_its_group(pattern):
    task = make_task(as_config({"regex": pattern, "alphabet": "éÉ"}))
    for text in ("".join(x) for n in range(3) for x in itertools.product("aAéÉ", repeat=n)):
        assert (true_text(task, text) == "accept") == bool(re.fullmatch(pattern, text)), text


def test_the_parse_that_python_3_13_gives_an_empty_look_ahead(monkeypatch):
    tree = re._parser.parse("a")
    tree.append((re._constants.FAILURE, ()))
    parser = SimpleNamespace(**vars(re._parser) | {"parse": lambda _: tree})
    monkeypatch.setattr("signal_task.tasks.formats.regex._parser", parser)
    with pytest.raises(ValueError, match="look-ahead"):
        read_regex("a(?!)", "")
