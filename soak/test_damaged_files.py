"""Seeded damage to a file of each format: a verdict or a one-line error, and never a crash."""

import os

import pytest

from tests import damage
from tests.test_compare_command import run

SEED = int(os.environ.get("SOAK_SEED", "0"))
pytestmark = [
    pytest.mark.parametrize("kind", damage.SAMPLES),
    pytest.mark.filterwarnings("ignore:.*(quantize|[Ss]parse)"),
]


def test_loading(tmp_path, kind):
    assert damage.read_damaged_copies(kind, tmp_path, 5000, SEED)["refused"] >= 500


def test_the_command(tmp_path, capfd, kind):
    for turn, (broken, sound) in enumerate(damage.damaged_copies(kind, tmp_path, 150, SEED)):
        done = run(broken, sound)
        assert isinstance(done.exception, SystemExit | None), (turn, done.exception)
        assert (done.exit_code == 2) == (str(tmp_path) in done.stderr), (turn, done.stderr)
        assert not capfd.readouterr().err, turn
