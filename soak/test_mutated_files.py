"""Each format with one thing changed, for many more seeds than `make test` tries."""

import os
import shutil

import pytest

from tests import file_mutation

SEEDS = 300
FIRST = SEEDS * int(os.environ.get("SOAK_SEED", "0"))


@pytest.mark.parametrize("name", file_mutation.FORMATS)
def test_one_change_is_noticed(tmp_path, name):
    for seed in range(FIRST, FIRST + SEEDS):
        (folder := tmp_path / str(seed)).mkdir()
        file_mutation.check(name, seed, folder)
        shutil.rmtree(folder)
