"""How the command's options bear on what a file holds besides its tensors, and on a baseline."""

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from safetensors.torch import save_file

from tests.test_compare_command import run
from tests.test_text_files import compared

ROWS = "0.5,1.5\n2.5,3.5\n"


def folders_of(tmp_path, actual, expected):
    folders = [tmp_path / "actual", tmp_path / "expected"]
    for folder, files in zip(folders, (actual, expected)):
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
    return folders


def test_a_pattern_takes_a_tables_header_with_it(tmp_path):
    sides = [{"t.csv": f"{header}\n{ROWS}", "u.csv": ROWS} for header in ("y,x", "x,y")]
    folders = folders_of(tmp_path, *sides)
    statuses = {"--only=t": 1, "--only=u": 0, "--ignore=u": 1, "--ignore=t": 0}
    assert {option: run(*folders, option).exit_code for option in statuses} == statuses
    assert run(*(folder / "t.csv" for folder in folders), "--only=t").exit_code == 1


def test_a_difference_that_a_glob_sets_aside_is_listed(tmp_path):
    sides = [{"t.csv": f"{header}\n{ROWS}", "lm_head.csv": ROWS} for header in ("y,x", "x,y")]
    done = run(*folders_of(tmp_path, *sides), "--ignore=*head*")
    assert done.exit_code == 0
    assert "it differs, but a pattern set it aside" in " ".join(done.stdout.split())


@pytest.mark.parametrize(("header", "status"), [("x,y", 0), ("y,x", 1)])
def test_a_header_is_renamed_with_its_table(tmp_path, header, status):
    sides = {"t_gpu.csv": f"{header}\n{ROWS}"}, {"t_cpu.csv": f"x,y\n{ROWS}"}
    assert run(*folders_of(tmp_path, *sides), "--rename-regex=_[cg]pu$=").exit_code == status


@pytest.mark.parametrize("pattern", ["config.json/layers", "log/integers", "*/integers"])
def test_what_is_equal_may_be_ignored_too(tmp_path, pattern):
    files = {"config.json": '{"layers": 2}', "log.csv": "7,0.5\n8,0.25\n", "u.csv": ROWS}
    assert run(*folders_of(tmp_path, files, files), f"--ignore={pattern}").exit_code == 0


def test_extra_rows_of_nans_that_pandas_left_empty(tmp_path):
    done = compared(tmp_path, f"{ROWS},\n,\n", ROWS)
    assert (done.exit_code, "rows of empty cells" in done.stdout) == (1, True)
    assert compared(tmp_path, f"{ROWS},\n", ROWS, "--ignore=empty rows").exit_code == 0
    assert compared(tmp_path, f"{ROWS},\n", f"{ROWS},\n").exit_code == 0


@pytest.mark.parametrize("shape", [(64, 64), (64, 32)])
@pytest.mark.parametrize("lies_as_the_port", [False, True])
def test_a_baseline_beside_a_transposed_port(tmp_path, shape, lies_as_the_port):
    expected = np.random.default_rng(0).uniform(0.8, 1.2, shape).astype("float32")
    files = [tmp_path / f"{name}.npy" for name in ("actual", "expected", "baseline")]
    np.save(files[1], expected)
    np.save(files[2], np.float16(expected.T if lies_as_the_port else expected))
    for factor, status in (1, 0), (1.25, 1):
        np.save(files[0], np.float16(factor * expected.T))
        assert run(*files[:2], "--transpose=*", "--baseline", files[2]).exit_code == status


@pytest.mark.parametrize("shape", [(8, 8), (2, 8, 4)])
def test_a_raw_dump_is_transposed_in_the_other_sides_shape(tmp_path, shape):
    values = np.random.default_rng(0).standard_normal(shape).astype("float32")
    dump, expected = tmp_path / "actual.bin", tmp_path / "expected.npy"
    np.save(expected, values)
    for stored, status in (values.mT, 0), (values, 1):
        stored.tofile(dump)
        assert run(dump, expected, "--dtype=float32", "--transpose=*").exit_code == status
    done = run(dump, dump, "--dtype=float32", "--transpose=*")
    assert (done.exit_code, "neither side has a shape" in done.stderr) == (2, True)


@pytest.mark.parametrize("options", [[], ["--shape=32,64"]])
@pytest.mark.parametrize("lies_as_the_port", [False, True])
def test_a_raw_baseline_beside_a_transposed_port(tmp_path, options, lies_as_the_port):
    expected = np.random.default_rng(0).uniform(4, 6, (64, 32)).astype("float32")
    files = [tmp_path / name for name in ("actual.bin", "expected.npy", "baseline.bin")]
    np.save(files[1], expected)
    np.float16(expected.T if lies_as_the_port else expected).tofile(files[2])
    options = [*options, "--dtype=float16", "--transpose=*", "--baseline", files[2]]
    for factor, status in (1, 0), (1.2, 1):
        np.float16(factor * expected.T).tofile(files[0])
        assert run(*files[:2], *options).exit_code == status


@pytest.mark.parametrize("pattern", ["floats", "floats.csv"])
def test_ids_get_no_tolerance_however_the_floats_beside_them_are_ignored(tmp_path, pattern):
    sides = [{"floats.csv": ROWS, "ids.txt": f"7\n{token}\n"} for token in (101, 100)]
    assert run(*folders_of(tmp_path, *sides), "--atol=1", f"--ignore={pattern}").exit_code == 1


@pytest.mark.parametrize(("header", "status"), [("x,y", 0), ("y,x", 1)])
def test_a_header_is_paired_by_values_with_its_table(tmp_path, header, status):
    sides = {"out.csv": f"{header}\n{ROWS}"}, {"ref.csv": f"x,y\n{ROWS}"}
    assert run(*folders_of(tmp_path, *sides), "--pair=values").exit_code == status


def test_a_glob_that_takes_floats_spares_integers(tmp_path):
    sides = [{"floats.csv": ROWS, "ids.txt": f"7\n{token}\n"} for token in (101, 100)]
    folders = folders_of(tmp_path, *sides)
    assert run(*folders, "--set=*:atol=1").exit_code == 1
    assert run(*folders, "--set=i*:atol=1").exit_code == 0


def test_a_folder_that_holds_actual_is_no_baseline(tmp_path):
    actual, expected = folders_of(tmp_path, {"h.csv": "1.1\n2.2\n"}, {"h.csv": "1.0\n2.0\n"})
    for sides in (
        (actual / "h.csv", expected / "h.csv", actual),
        (actual, expected, actual / "h.csv"),
    ):
        done = run(*sides[:2], "--baseline", sides[2])
        assert (done.exit_code, "its own --baseline" in done.stderr) == (2, True)


@pytest.mark.parametrize(("is_turned", "status"), [(True, 0), (False, 1)])
def test_a_lone_square_weight_of_an_export_is_turned_as_its_graph_says(tmp_path, is_turned, status):
    weight = np.random.default_rng(0).standard_normal((8, 8)).astype("float32")
    stored = numpy_helper.from_array(weight.T.copy() if is_turned else weight, "onnx::MatMul_1")
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 8]) for name in "xy")
    node = helper.make_node("MatMul", ["x", stored.name], ["y"])
    onnx.save(
        helper.make_model(helper.make_graph([node], "g", [x], [y], [stored])), tmp_path / "m.onnx"
    )
    np.savez(tmp_path / "m.npz", weight=weight)
    assert run(tmp_path / "m.onnx", tmp_path / "m.npz", "--pair=values").exit_code == status


def test_a_first_row_that_overflowed_in_fortran(tmp_path):
    rows = "  0.5  1.5\n  2.5  3.5\n"
    assert compared(tmp_path, f" **** ****\n{rows}", rows).exit_code == 1
    assert compared(tmp_path, f"**********\n{rows}", rows).exit_code == 0


def test_an_activation_named_like_a_weight_makes_no_ties(tmp_path):
    shared, other = torch.ones(4), torch.zeros(4)
    torch.save({"attn_weight": other, "in": shared, "out": shared}, tmp_path / "expected.pt")
    save_file({"attn_weight": other, "in": shared}, tmp_path / "actual.safetensors")
    assert run(tmp_path / "actual.safetensors", tmp_path / "expected.pt").exit_code == 1
