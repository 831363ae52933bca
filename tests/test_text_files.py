"""Text as people save it gives the same numbers, or a message that names the cause."""

import numpy as np
import pandas as pd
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
        "1st,2nd,3rd\n1.5,-2,3\n4,0.5,-inf\n",
        ",0,1,2\n0,1.5,-2,3\n1,4,0.5,-inf\n",
        '"","a","b, c","d"\n"1",1.5,-2,3\n"2",4,0.5,-inf\n',
        "0,1,2\n1.5,-2.0,3.0\n4.0,0.5,-inf\n",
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
        ("NaNQ\n1.0\n", "line 1 has 'NaNQ'"),
        ("tensor(nan)\n1.0\n", r"line 1 has 'tensor\(nan\)'"),
        ("np.float32(0.5)\n1.0\n", "line 1 has 'np.float32"),
        *((f"1.0\n{error}\n2.0\n", "line 2 has '#") for error in ("#NULL!", "#SPILL!", "#NV")),
        ("#DIV/0!\n1.0\n", "line 1 has '#DIV/0!'"),
        ('"1,234.5",2\n1,2\n', "'1,234.5'.*thousands separator"),
        ("101,\n2054,3\n", "line 1 has an empty cell"),
        (" (1.0e+00+2.0e+00j)\n", "complex numbers"),
        ("-0,5\n1,5\n", "decimal comma"),
        ("\t1\t2\n3\t4\t\n", "line 1 has an empty cell"),
        ("a,b,c\n1.5,2,\n3,4,\n", "last column has a name and no values"),
        (" 1  2\n 3  4\n[ CPUFloatType{2,2} ]\n", "as libtorch"),
        ("0.01 *\n 1  2\n[ CPUFloatType{1,2} ]\n", "as libtorch"),
        ("tensor([1.5, 2.5])\n", "may drop digits"),
        ("2theta,3d\n1,2\n", "if the line is a heading"),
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


def compared(tmp_path, first, second, *options):
    for name, content in (("a", first), ("b", second)):
        if isinstance(content, str):
            (tmp_path / f"{name}.txt").write_text(content)
        else:
            np.save(tmp_path / f"{name}.npy", content)
    return run(*sorted(tmp_path.iterdir()), *options)


@pytest.mark.parametrize(
    ("first", "second", "failing"),
    [
        ("run 1 loss 0.5", "Run 1: loss=0.50", None),
        ("x1 x2", "col0 col1", None),
        ("a b", "A B", None),
        ("loss 0.5", "", None),
        ("run 1 loss 0.5", "run 2 loss 0.5", "heading"),
        ("loss 0.5", "loss 0.50001", "heading"),
        ("loss 0.5", "loss -0.5", "heading"),
        ("loss nan", "loss 0.5", "heading"),
        ("loss nan", "loss nan", "heading"),
        ("loss inf", "loss", "heading"),
        ("# loss 0.9", "# loss 0.5", "heading"),
        ("tokens: [5]", "tokens: [6]", "heading"),
        ("a b", "b a", "header"),
        ("# a b", "b c", "header"),
    ],
)
def test_headings_are_compared(tmp_path, first, second, failing):
    texts = (f"{heading}\n1.5 2\n3 4\n" for heading in (first, second))
    done = compared(tmp_path, *texts, "--atol=1")
    assert (done.exit_code, f"FAIL  {failing}" in done.stdout) == (bool(failing), bool(failing))
    if second:
        assert run(*sorted(tmp_path.iterdir()), "--ignore=head*").exit_code == 0


@pytest.mark.parametrize("float_format", [None, "%g"])
@pytest.mark.parametrize("index", [False, True])
def test_the_header_and_index_of_pandas_do_not_drown_an_error(tmp_path, index, float_format):
    probabilities = np.full((2, 300), 1 / 300)
    texts = (
        pd.DataFrame(x).to_csv(index=index, float_format=float_format)
        for x in (0 * probabilities, probabilities)
    )
    assert compared(tmp_path, *texts, "--limit=snr=90").exit_code != 0


@pytest.mark.parametrize(
    ("text", "partner", "status", "said"),
    [
        ("0\n0.5\n1.5\n", np.array([0, 0.5, 1.5]), 0, ""),
        ("0\n0.5\n1.5\n", np.array([0.5, 1.5]), 2, "header that pandas writes"),
        (',p\n2026-01-01,0.5\n"a, b",1e-05\n', np.array([0.5, 1e-5]), 0, ""),
        (",p,q\n0,1.5,2\n1,,\n", np.array([1.5, 2]), 2, "empty cell"),
        (",1,5\n0,0.5,0.7\n", np.array([0.5, 0.7]), 2, "a header of numbers"),
        ("1.5\n# loss 0.5\n", "1.5\n# loss 9.5\n", 1, ""),
        ("0,1\n0.5,1.5\n", np.array([[0, 1], [0.5, 1.5]]), 0, ""),
        ("0,1,2\n3,4,5\n", np.arange(6).reshape(2, 3), 0, ""),
        ("0\n5\n7\n", np.array([5, 7]), 2, "header that pandas writes"),
        ("1.5\n2.5\n", np.array([[1.5], [2.5]]), 0, ""),
        ("1.5\n", np.array(1.5), 0, ""),
        ("1 2\n3 4\n", np.array([1, 2, 3, 4]), 1, ""),
        ("7,99999\n8,99999\n", "1,99999\n8,99999\n", 2, "decimal comma"),
        ("1.5,2\n,\n3,4\n", "1.5,2\n3,4\n,\n", 1, ""),
        (",a\n1,0.5\n2,0.5\n", ",a\n2,0.5\n1,0.5\n", 1, ""),
    ],
)
def test_what_a_text_leaves_open(tmp_path, text, partner, status, said):
    done = compared(tmp_path, text, partner, "--limit=snr=60")
    assert (done.exit_code, said in done.stderr) == (status, True), done.output


def test_a_shape_settles_the_first_row(tmp_path):
    assert read(tmp_path, "0\n5\n7\n", shape=2)["x"].tolist() == [5, 7]
    assert read(tmp_path, "0,1\n0.5,0.7\n", shape=(2, 2))["x"].tolist() == [[0, 1], [0.5, 0.7]]


@pytest.mark.parametrize("filler", ["1", "1.", "1,a", " ", "#", "a(", "-", "1e", "\t"])
def test_a_very_long_heading_is_read(tmp_path, filler):
    """A pattern that backtracks would outlast the test's limit."""
    text = f"title of x{filler * 1_000_000}x and more words\n1.5\n"
    assert read(tmp_path, text)["x"].tolist() == [1.5]


def test_a_checksum_in_a_heading(tmp_path):
    first, same, other = (f"# crc {crc}\n1.5\n" for crc in ("0xdeadbeef", "0XDEADBEEF", "0xcafe"))
    assert [compared(tmp_path, first, each).exit_code for each in (same, other)] == [0, 1]


def test_blocks_between_empty_lines_must_be_as_long(tmp_path):
    blocks = "1.5\n2.5\n\n3.5\n"
    done = compared(tmp_path, blocks, "1.5\n\n2.5\n3.5\n")
    assert done.exit_code == 1
    assert "the rows between empty lines" in done.stdout
    for alike in ("\n1.5\n2.5\n\n\n3.5\n\n", "1.5\n2.5\n3.5", "1.5\r\r\n2.5\r\r\n3.5\r\r\n"):
        assert compared(tmp_path, blocks, alike).exit_code == 0


@pytest.mark.parametrize(
    ("template", "status"),
    [
        ("label: {}\n0.9 0.1\n", 1),
        ("Q: What is it?\nIt is a {}.\n1945\n", 1),
        ("1, 2, 3\n# a {}\n", 1),
        ("saved by {}\n0.9\n0.1\n", 0),
        ("id,{}\n7,0.1\n", 0),
    ],
)
def test_words_are_results_where_the_numbers_are_few(tmp_path, template, status):
    cat, dog = tmp_path / "cat.txt", tmp_path / "dog.txt"
    for path in (cat, dog):
        path.write_text(template.format(path.stem))
    assert run(cat, dog).exit_code == status
    assert run(cat, cat).exit_code == 0
    if status:
        assert run(cat, dog, "--ignore", "words").exit_code == 0
