"""Ids and steps that a file keeps beside floats get none of the floats' tolerance."""

import numpy as np
import pytest
import torch

from tests.test_compare_command import run
from tests.test_text_files import compared

LOOSE = "--rtol=1e-3"


def test_integers_beside_floats_get_no_tolerance(tmp_path):
    texts = [f"token,score\n7,0.5\n{token},0.25\n" for token in (128001, 128000)]
    done = compared(tmp_path, *texts, LOOSE)
    assert done.exit_code == 1
    assert "at (1, 0), actual is 128001, expected is 128000" in done.stdout
    assert compared(tmp_path, *texts, LOOSE, "--ignore=integers").exit_code == 0
    floats = [f"7.0,0.5\n{value}.0,0.25\n" for value in (128001, 128000)]
    assert compared(tmp_path, *floats, LOOSE).exit_code == 0
    assert compared(tmp_path, floats[0], texts[1], LOOSE).exit_code == 1


def test_a_numbered_header_on_one_side_gives_integers_no_tolerance(tmp_path):
    plain = "7,0.5\n128000,0.25\n9,0.75\n"
    for token, status in (128000, 0), (128001, 1):
        from_pandas = f"0,1\n7.0,0.5\n{token}.0,0.25\n9.0,0.75\n"
        assert compared(tmp_path, from_pandas, plain, LOOSE).exit_code == status
        assert compared(tmp_path, plain, from_pandas, LOOSE).exit_code == status


def test_a_row_of_integers_in_a_wide_table_gets_no_tolerance(tmp_path):
    right, wrong = (f"0.5 0.25 0.125\n7 {each} 9\n" for each in (100_000_000, 100_000_001))
    done = compared(tmp_path, wrong, right)
    assert (done.exit_code, "at (1, 1), actual is 100000001" in done.stdout) == (1, True)
    assert compared(tmp_path, right, right.replace("0.5", "0.50000001")).exit_code == 0
    # In a long table a row is a record, whose floats may all be whole by chance.
    right, wrong = (f"0.5 0.25\n0 {each}\n1.5 2.5\n" for each in (10_000, 10_001))
    assert compared(tmp_path, wrong, right, LOOSE).exit_code == 0


def test_a_table_of_integers_gets_a_tolerance_only_if_the_other_has_no_fractions(tmp_path):
    table = "128000 5\n7 6\n"
    for other in ("128001 5\n7 6\n", "128001.0 5.0\n7.0 6.0\n"):
        assert compared(tmp_path, table, other).exit_code == 1
        assert compared(tmp_path, table, other, LOOSE).exit_code == 0
    assert compared(tmp_path, table, "128001 5.001\n7 6\n", LOOSE).exit_code == 1
    assert compared(tmp_path, table, "128000 5.001\n7 6\n", LOOSE).exit_code == 0


@pytest.mark.parametrize("gap", ["nan", "inf"])
@pytest.mark.parametrize("table", ["{id},0.5\n{gap},0.25\n", "id,p\n{gap},0.25\n\n# c\n{id},0.5\n"])
def test_a_missing_id_gives_the_others_no_tolerance(tmp_path, table, gap):
    right, wrong = (table.format(id=token, gap=gap) for token in (128000, 128001))
    options = LOOSE, "--equal-nan"
    done = compared(tmp_path, wrong, right, *options)
    assert (done.exit_code, "actual is 128001, expected is 128000" in done.stdout) == (1, True)
    assert compared(tmp_path, right, right + "\n", *options).exit_code == 0
    assert compared(tmp_path, right, table.format(id=128000, gap=7), *options).exit_code == 1


def log(step):
    return f"1000,0.5\n2000,0.25\n{step},0.125\n"


def test_a_pattern_takes_a_tables_integers_with_it(tmp_path):
    folders = [tmp_path / "actual", tmp_path / "expected"]
    for folder, step in zip(folders, (3001, 3000)):
        folder.mkdir()
        (folder / "log.csv").write_text(log(step))
        (folder / "other.csv").write_text(log(3000))
    for option, status in {
        "--only=log": 1,
        "--only=other": 0,
        "--ignore=other": 1,
        "--ignore=log": 0,
        "--ignore=*/integers": 0,
    }.items():
        assert run(*folders, LOOSE, option).exit_code == status, option


@pytest.mark.parametrize(("step", "status"), [(3000, 0), (3001, 1)])
def test_a_table_against_an_array_or_its_transpose(tmp_path, step, status):
    table, array = tmp_path / "log.csv", tmp_path / "log.npy"
    table.write_text(log(step))
    values = np.float32([[1000, 0.5], [2000, 0.25], [3000, 0.125]])
    np.save(array, values)
    assert [run(*sides, LOOSE).exit_code for sides in ((table, array), (array, table))] == [
        status
    ] * 2
    np.save(array, values.T)
    assert run(table, array, LOOSE, "--transpose=log").exit_code == status


def test_a_row_of_means_below_the_steps(tmp_path):
    wrong, right = (f"{log(step)}2000.3,0.29\n" for step in (3001, 3000))
    assert compared(tmp_path, wrong, right, LOOSE).exit_code == 1


def test_floats_that_are_zero_or_whole_by_chance_keep_their_tolerance(tmp_path):
    texts = [f"0\n0\n0\n0\n12345.6\n{value}\n34567.8\n" for value in (23456, 23457)]
    assert compared(tmp_path, *texts, LOOSE).exit_code == 0


@pytest.mark.parametrize(("number", "status"), [(10**9, 0), (10**9 + 1, 1)])
def test_a_long_list_in_a_torch_file(tmp_path, number, status):
    files = [tmp_path / "actual.pt", tmp_path / "expected.pt"]
    for file, first in zip(files, (number, 10**9)):
        torch.save({"history": [first] + [0.5] * 300}, file)
    assert run(*files).exit_code == status
