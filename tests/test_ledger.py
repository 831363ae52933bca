"""Each thing in the inputs has one entry, and the verdict follows from the entries alone."""

import itertools
import json
import pickle

import numpy as np
import pytest

import syclops
from syclops.comparison.pairing import ledger
from syclops.comparison.pairing.ledger import Ledger, Outcome
from syclops.comparison.rules import figures, verdict
from syclops.files import load
from tests.test_compare_command import run

X = np.float32([1, 2, 3])


def kinds(report):
    return sorted((entry.name, type(entry).__name__) for entry in report.ledger.entries)


def test_each_thing_in_two_trees_has_one_entry():
    actual = {"a": X, "b": X + 1, "none": None, "text": "t", "extra": X, "skipped": object()}
    expected = {"a": X, "b": X, "none": None, "text": "t", "missing": X, "skipped": X}
    assert kinds(syclops.compare_all(actual, expected, ignore="skipped")) == [
        ("a", "Compared"),
        ("b", "Compared"),
        ("extra", "Compared"),
        ("missing", "Compared"),
        ("none", "Equal"),
        ("skipped", "SetAside"),
        ("text", "Compared"),
    ]


def test_each_thing_in_two_folders_has_one_entry(tmp_path):
    for side in "ab":
        (folder := tmp_path / side).mkdir()
        np.savez(folder / "t.npz", x=X, note="text", unwanted=X)
        (folder / "README.md").write_text(side)
        (folder / "same.h5").write_text("same")
        (folder / "other.h5").write_text(side)
        (folder / "ignored.h5").write_text(side)
    sides = load(tmp_path / "a"), load(tmp_path / "b")
    report = syclops.compare_all(*sides, ignore=["unwanted", "ignored.h5"])
    assert kinds(report) == [
        ("README.md", "NoResults"),
        ("ignored.h5", "SetAside"),
        ("other.h5", "NotUnderstood"),
        ("same.h5", "Equal"),
        ("t/note", "Equal"),
        ("t/unwanted", "SetAside"),
        ("t/x", "Compared"),
    ]
    done = run(tmp_path / "a", tmp_path / "b", "--ignore=unwanted", "--ignore=ignored.h5", "--json")
    assert (done.exit_code, json.loads(done.stdout)) == (2, report.to_dict())
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_the_worst_entry_decides():
    entries = {
        Outcome.PASSED: [
            ledger.Compared("n", syclops.compare(X, X)),
            ledger.Equal("n", "equal"),
            ledger.SetAside("n"),
            ledger.NoResults("n", "text"),
        ],
        Outcome.MISMATCH: [ledger.Compared("n", syclops.compare(X + 1, X))],
        Outcome.INCOMPLETE: [ledger.NotUnderstood("n", "damaged"), ledger.Waiting("n", None)],
    }
    # They share a name, and none may hide another.
    harmless = entries[Outcome.PASSED]
    for outcome, deciding in entries.items():
        for entry, place in itertools.product(deciding, range(len(harmless) + 1)):
            assert Ledger([*harmless[:place], entry, *harmless[place:]]).outcome() is outcome
    assert Ledger(harmless[1:]).outcome() is Outcome.MISMATCH  # nothing was compared
    with pytest.raises(AssertionError):
        Ledger([*harmless, "a string"]).outcome()


def test_a_new_rule_binds_every_function(monkeypatch):
    """`assert_close` has a quick route, which must not go round it."""
    never = verdict.Rule(lambda criteria: True, lambda *_: [verdict.Ruling(False, "never")])
    monkeypatch.setattr(verdict, "RULES", (*verdict.RULES, never))
    assert str(syclops.compare(X, X)).startswith("FAILED: never")
    assert not syclops.compare_all([X, X], [X, X])
    with pytest.raises(AssertionError, match="FAILED: never"):
        syclops.assert_close([X, X], [X, X])


def test_a_new_figure_is_one_row(monkeypatch):
    row = figures.Figure("l1", lambda m: float(m.tally.sums.distances), figures._error_at_most)
    monkeypatch.setitem(figures.FIGURES, "l1", row)
    monkeypatch.setattr(figures, "find_figure", figures.FIGURES.get)  # the real one has a cache
    monkeypatch.setattr("syclops.comparison.result.find_figure", figures.FIGURES.get)
    report = syclops.compare_all({"a": X + 1}, {"a": X}, limits={"l1": 2})
    assert (report["a"].l1, report["a"].to_dict()["l1"], report["a"].broken_limits) == (
        3,
        3,
        {"l1": 2},
    )
    assert "l1 is 3, above its limit of 2" in str(report)
    assert str(report).splitlines()[1].split()[-2:] == ["l1", "max_abs_diff"]
