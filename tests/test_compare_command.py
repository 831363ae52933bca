import json
import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import syclops
from syclops.checking.inputs.samples import finite_bits, ordinary
from syclops.cli import main
from syclops.comparison.calls import Comparator
from syclops.comparison.diagnose import pooling
from syclops.comparison.render import pictures, plots
from syclops.comparison.rules.options import Options
from tests import writers

EXPECTED = {"enc.weight": ordinary("float32", (5, 7)), "head.logits": ordinary("float32", 9)}
ACTUAL = {**EXPECTED, "head.logits": EXPECTED["head.logits"] + np.float32(0.01)}


def run(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)])


@pytest.fixture
def files(tmp_path):
    def files(actual=ACTUAL, expected=EXPECTED, write=writers.write_npz):
        (tmp_path / "actual").mkdir()
        return write(tmp_path / "actual", actual), writers.write_safetensors(tmp_path, expected)

    return files


@pytest.mark.parametrize("write", writers.WRITERS)
def test_any_format_against_another(files, write):
    result = run(*files(write=write), "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["passed"]) == (1, False)
    assert document["tensors"] == syclops.compare_all(ACTUAL, EXPECTED).to_dict()["tensors"]


def test_the_table_is_in_order_and_ends_with_the_first_failure(files):
    result = run(*(paths := files()))
    lines = result.stdout.splitlines()
    rows = [["pass", "enc.weight"], ["FAIL", "head.logits"]]
    assert [line.split()[:2] for line in lines[1:3]] == rows
    assert lines[4].startswith("head.logits: FAILED: 9 of 9 elements")
    assert lines[-3] == "first failure: head.logits"
    assert lines[-1] == "FAILED: 1 of 2 tensors differ"
    assert lines[:-1] == str(syclops.compare_all(ACTUAL, EXPECTED)).splitlines()[1:]
    assert run(*paths, "--sort", "worst").stdout.splitlines()[1].split()[:2] == rows[1]
    assert "\x1b" not in result.output


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--atol 0.02", 0),
        ("--rtol 1e-9 --atol 0.02 --rule EITHER --equal-nan --check-dtype", 0),
        ("--ulp 1", 1),
        ("--limit cosine=0.99 --limit p99_abs_diff=0.02 --quantile 0.5 --data-range 2", 0),
        ("--limit l2=1e-9", 1),
        ("--set *.logits:atol=0.02", 0),
        ("--set enc.*:atol=0.02", 1),
        ("--set head.*:cosine=0.9,equal-nan=yes", 0),
        ("--limit l2=1e-9 --set head.*:cosine=0.9", 1),
        ("--only enc.*", 0),
        ("--ignore *.logits", 0),
        ("--strip-prefix head. --set logits:atol=1", 0),
        ("--ignore *", 2),
        ("--only decoder.*", 2),
        ("--set decoder.*:atol=1", 2),
        ("--strip-prefix module.", 2),
        ("--limit l3=1", 2),
        ("--atol -1", 2),
        ("--atol 0,5", 2),
        ("--device gpu:99", 2),
        ("--report report.npz", 2),
    ],
)
def test_options(files, options, status):
    result = run(*files(), *options.split())
    assert result.exit_code == status, result.output
    assert "Traceback" not in result.output


def test_missing_extra_and_reshaped_tensors_are_mismatches(files):
    x = np.ones(4, np.float32)
    result = run(
        *files({"extra": x, "shape": x}, {"missing": x, "shape": x.reshape(2, 2)}), "--json"
    )
    reasons = {name: t["reason"] for name, t in json.loads(result.stdout)["tensors"].items()}
    assert result.exit_code == 1
    assert reasons == {
        "missing": "it is missing from actual",
        "extra": "it is only in actual",
        "shape": "the shapes differ: actual is (4,), expected is (2, 2)",
    }


def test_renaming(files):
    paths = files({f"module.{k}": v for k, v in EXPECTED.items()})
    assert run(*paths).exit_code == 1
    assert run(*paths, "--strip-prefix", "module.").exit_code == 0
    assert (
        run(*paths, "--rename", "enc.=module.enc.", "--rename", "module.head=head").exit_code == 0
    )


def test_lone_tensors_pair_whatever_their_names(tmp_path):
    x = np.int64([[2**60, 5]])
    np.save(tmp_path / "a.npy", x + 2**53 + 1)
    x.tofile(tmp_path / "b.BIN")
    arguments = tmp_path / "a.npy", tmp_path / "b.BIN", "--dtype", "int64", "--shape", "1,2"
    assert run(*arguments, "--atol", 2**53 + 1).exit_code == 0
    assert run(*arguments, "--atol", 2**53).exit_code == 1


def test_a_shorter_run_is_a_mismatch(tmp_path):
    for name, steps in (("short", 1), ("long", 2)):
        writers.run_results([ACTUAL if name == "short" else EXPECTED] * steps, name).save(
            str(tmp_path / f"{name}.json")
        )
    result = run(tmp_path / "short.json", tmp_path / "long.json", "--only", "enc.weight")
    assert "enc.weight@1: FAILED: it is missing from actual" in result.stdout
    assert result.exit_code == 1


def test_two_folders_pair_by_name_and_a_bad_file_can_be_ignored(tmp_path):
    for side, write in (("a", writers.write_npz), ("b", writers.write_torch)):
        (tmp_path / side / "step1").mkdir(parents=True)
        write(tmp_path / side / "step1", EXPECTED)
    (tmp_path / "a/broken.npy").touch()
    assert run(tmp_path / "a", tmp_path / "b").exit_code == 2
    result = run(tmp_path / "a", tmp_path / "b", "--ignore", "broken")
    assert ("step1/t/enc.weight" in result.stdout, result.exit_code) == (True, 0)


def test_fail_fast_and_a_long_table(files):
    expected = {f"t{i:02}": np.float32([i]) for i in range(210)}
    paths = files({**expected, "t03": np.float32([9])}, expected)
    assert run(*paths, "--fail-fast").stdout.endswith(
        "1 of 4 tensors differ; 206 more were not compared\n"
    )
    assert "and 9 more that pass" in run(*paths).stdout
    assert run(*paths, "--all").stdout.count("pass  t") == 209


@pytest.mark.parametrize("name", ["absent.npy", "empty.npz", "nothing", "cut\nshort.npz"])
def test_bad_input_is_one_line_and_status_2(tmp_path, files, name):
    actual, expected = files()
    np.savez(tmp_path / "empty.npz")
    (tmp_path / "nothing").mkdir()
    (tmp_path / "cut\nshort.npz").write_bytes(actual.read_bytes()[:-30])
    result = run(tmp_path / name, expected, "--json")
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert name.split("\n")[-1] in result.stderr


def test_names_stay_text_in_the_terminal_and_on_the_page(files, tmp_path):
    name = "<script>[red]$\\x$\x1b[2J"
    paths = files({name: ACTUAL["head.logits"]}, {name: EXPECTED["head.logits"]})
    result = run(*paths, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script>[red]$\\x$\\x1b[2J  float32" in result.stdout
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|\x1b|(src|href)=.(?!data:)", page)
    assert page.count("data:image/png") == 1


def picture_of(actual, expected):
    pair = Comparator(None).pair(actual, expected, Options())
    return pooling.picture(pair, syclops.compare(actual, expected).verdict)


def test_one_bad_element_shows_in_the_heatmap_of_a_large_tensor():
    expected = ordinary("float32", (1920, 960))
    actual = expected.copy()
    actual[1234, 567] += 1
    pooled = picture_of(actual, expected).by_position
    cell = 1234 // 15 * pictures.HEATMAP_CELLS + 567 * 2 // 15
    assert np.flatnonzero(pooled.failures).tolist() == [cell]
    assert np.flatnonzero(pooled.errors > 0).tolist() == [cell]


def test_sixty_failing_tensors_fit_a_screen_or_two():
    expected = {f"layer{i}": ordinary("float32", (8, 30), i) for i in range(60)}
    actual = {name: x + np.float32(i > 2) * i for i, (name, x) in enumerate(expected.items())}
    actual["layer40"][0, 0] = np.nan
    lines = str(syclops.compare_all(actual, expected)).splitlines()
    assert len(lines) <= 120
    assert lines[-2:] == ["first failure: layer3", "diagnosis: actual is expected plus 3"]
    assert [line.split()[1] for line in lines if "<- first" in line] == ["layer3", "layer40"]


@pytest.mark.parametrize(
    "sides",
    [
        (np.float32(1), np.float32(2)),
        (ordinary("float32", (32, 32, 3)), ordinary("float32", (32, 32, 3), 1)),
        ([np.nan, np.inf], [1.0, 0.0]),
        (finite_bits("f8", 999), finite_bits("f8", 999, 1)),
    ],
)
def test_awkward_tensors_are_plotted(sides):
    assert plots.draw(picture_of(*sides), syclops.compare(*sides).verdict).startswith(b"\x89PNG")


def test_a_terminal_gets_a_progress_bar(files):
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "syclops", "compare", *files(), "--json"]
    environment = {**os.environ, "TERM": "xterm"}
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=environment, check=False
    )
    shown = os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
    assert b"Comparing" in shown
    assert json.loads(result.stdout)["passed"] is False


@pytest.mark.parametrize(
    "options", [("--limit", "snr=60", "--limit", "snr=5"), ("--set", "*:snr=60,snr=5")]
)
def test_a_second_limit_does_not_replace_the_first(files, options):
    result = run(*files(), *options)
    assert (result.exit_code, "two limits" in result.output) == (2, True)
