"""Text as people save it gives the same numbers, or a message that names the cause."""

import numpy as np
import pytest

from syclops.files import FileError, load
from tests.test_compare_command import run


def read(tmp_path, text, encoding="utf-8", **hints):
    (tmp_path / "x.csv").write_bytes(text.encode(encoding))
    return load(tmp_path / "x.csv", **hints)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2 3\n4 5e-1 -inf",
        "  1.5\t-2\t3\t\r\n\r\n4\t.5\t-Inf\t\r\n",
        '# run 7, é\n"1.5","-2",3\n,,\n4, 0.5, -inf # last\n',
        "Outputs of layer 3\n\nx1;x2;x3\n1.5;-2;3\n4;5.0D-01;-inf\n",
        "a,b,c\r1.5,-2,3,\r4,0.5,-inf,\r",
    ],
)
def test_the_same_table(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding)["x"].tolist() == [[1.5, -2, 3], [4, 0.5, -np.inf]]


def test_integers_a_shape_and_a_heading(tmp_path):
    found = read(tmp_path, f"ids\n{2**64 - 1}\n{2**53 + 1}\n", shape=(1, -1))
    assert found["x"].tolist() == [[2**64 - 1, 2**53 + 1]]
    assert found.left_out == {"line 1": "a heading, 'ids'"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5;2,5\n", "decimal comma"),
        ("1,5 2,5\n", "decimal comma"),
        ("1,5\t2,5\n", "decimal comma"),
        ("1,05\n2,5\n", "decimal comma"),
        ("1,5\n2\n", "decimal comma"),
        ("1 2\n\n3\n", "line 3 has 1 values"),
        ("1\t\t3\n4\t\t6\n", "line 1 has an empty cell"),
        ("1.0\n#N/A\n2.0\n", "line 2 has '#N/A'"),
        ("NA\n1.0\n", "line 1 has 'NA'"),
        ("x,2\n3,4\n", "line 1 has 'x'"),
        ("1.#INF\n", "line 1"),
        ("1\n2\ndone\n", "line 3 has 'done'"),
        (f"0.5 {2**53 + 1}\n", "float64 cannot hold"),
        ("1e999\n", "float64 cannot hold"),
        ("words\n", "no line"),
    ],
)
def test_nothing_is_dropped_in_silence(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause):
        read(tmp_path, text)


def test_an_empty_last_column_is_listed(tmp_path):
    assert read(tmp_path, "1,2,3,\n4,5,6,\n").left_out == {"line ends": "an empty last column"}


def test_a_column_with_decimal_commas_is_not_taken_for_a_mismatch(tmp_path):
    read(tmp_path, "1,5\n2,25\n")
    np.save(tmp_path / "y.npy", [1.5, 2.25])
    done = run(tmp_path / "x.csv", tmp_path / "y.npy")
    assert (done.exit_code, "decimal comma" in done.stderr) == (2, True)


@pytest.mark.parametrize(("other", "status"), [("run 2 loss 0.5", 0), ("run 1 loss 0.9", 1)])
def test_a_result_in_a_heading_is_compared(tmp_path, other, status):
    read(tmp_path, "run 1 loss 0.5\n1\n2\n")
    (tmp_path / "y.csv").write_text(f"{other}\n1\n2\n")
    assert run(tmp_path / "x.csv", tmp_path / "y.csv").exit_code == status
