"""No honest layer fails, and nearly every fault in a module's own output does."""

import functools

import pytest

from ports import scoreboard

score = functools.cache(scoreboard.score)


@pytest.mark.parametrize("name", scoreboard.MODELS)
def test_no_false_alarm(name):
    counts, remarks = score(name)
    print(*remarks, scoreboard.table_row(name, counts), sep="\n")
    assert counts[False, "tensors"] >= 100
    assert [remark for remark in remarks if remark.startswith("false alarm")] == []


def test_99_faults_in_100_are_found():
    every = [score(name)[0] for name in scoreboard.MODELS]
    missed = sum(scoreboard.missed(counts, travels=False) for counts in every)
    assert missed <= sum(counts[False, "faults"] for counts in every) / 100
