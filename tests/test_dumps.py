"""Ports that are only files of what their layers gave."""

import copy
import math

import ml_dtypes
import numpy as np
import pytest
import torch

from ports.numpy_port import run_encoder
from syclops.files import load
from syclops.torch import compare_modules, record
from tests.toy_models import Calling, Encoder, as_loaded, language_model, linears, randn, tokens

MODEL, IDS = Encoder(), tokens(1, 24)
LAYERS = list(run_encoder(MODEL, IDS))


def saved(folder, outputs):
    for name, array in outputs.items():
        np.save(folder / f"{name}.npy", array)
    return load(folder)


def test_an_honest_program(tmp_path):
    report = compare_modules(saved(tmp_path, run_encoder(MODEL, IDS)), MODEL, IDS)
    assert report.verdict.startswith(f"PASSED: {len(LAYERS)} of {len(LAYERS)} modules match;")


@pytest.mark.parametrize("faulty", LAYERS)
def test_one_faulty_layer_gives_one_failure(faulty):
    outputs = run_encoder(MODEL, IDS, faulty)
    draws = np.random.default_rng(LAYERS.index(faulty)).random((3, len(LAYERS)))
    for chances in draws:
        dump = {n: outputs[n] for n, p in zip(LAYERS, chances) if p < 0.6 or n in (faulty, "head")}
        assert list(compare_modules(dump, MODEL, IDS).failures) == [faulty]
        if faulty != "head":
            del dump[faulty]
            assert len(compare_modules(dump, MODEL, IDS).failures) == 1


def test_a_missing_layer_with_several_users_is_charged_to_its_container():
    dump = run_encoder(MODEL, IDS, "layers.1.norm")
    del dump["layers.1.norm"]
    report = compare_modules(dump, MODEL, IDS)
    assert list(report.failures) == ["layers.1"]
    assert "or in unwatched code of: layers.1.norm" in str(report)


@pytest.mark.parametrize("spoilt", ["layers.0.mlp.0", "layers.0", "layers.1.attention.k", "head"])
def test_a_file_that_is_wrong_though_the_later_ones_are_right(spoilt):
    dump = run_encoder(MODEL, IDS)
    dump[spoilt] = dump[spoilt] * np.float32(1.1)
    assert list(compare_modules(dump, MODEL, IDS).failures) == [spoilt]


def test_shapes_and_dtypes_as_other_programs_write_them():
    dump = run_encoder(MODEL, IDS)
    assert compare_modules({name: x.ravel().astype(">f4") for name, x in dump.items()}, MODEL, IDS)
    assert compare_modules({n: x.astype(ml_dtypes.bfloat16) for n, x in dump.items()}, MODEL, IDS)
    dump["layers.0.mlp.0"] = dump["layers.0.mlp.0"].T
    report = compare_modules(dump, MODEL, IDS)
    assert list(report.failures) == ["layers.0.mlp.0"]


@pytest.mark.parametrize("name", ["layers.0.atention", "layers.7", "head@1", "input_ids", "head.3"])
def test_a_name_that_is_no_module_does_not_pass(name):
    dump = run_encoder(MODEL, IDS) | {name: np.zeros(3, "float32")}
    report = compare_modules(dump, MODEL, IDS)
    assert (report.passed, list(report.errors)) == (False, [name])
    assert compare_modules(dump, MODEL, IDS, ignore=name)


def test_nothing_at_all_does_not_pass():
    assert not compare_modules({}, MODEL, IDS)


def test_the_headline_says_if_the_end_of_the_model_is_unchecked():
    dump = run_encoder(MODEL, IDS)
    assert "own output was not recorded" in compare_modules(dump, MODEL, IDS).verdict
    output = dump.pop("head")
    assert "own output was not recorded" in compare_modules(dump, MODEL, IDS).verdict
    assert compare_modules(dump | {"output": output}, MODEL, IDS).verdict.endswith("modules match")
    assert not compare_modules(dump | {"output": -output}, MODEL, IDS)


@pytest.mark.parametrize("through_a_file", [False, True])
def test_what_record_gives(through_a_file, tmp_path):
    model = language_model("mixtral", "sdpa")
    port = as_loaded(model, torch.bfloat16)
    port.set_attn_implementation("eager")

    def failures(change=lambda outputs: None):
        with torch.no_grad(), record(port) as outputs:
            port(IDS)
        change(outputs)
        torch.save(outputs, tmp_path / "run.pt")
        report = compare_modules(
            load(tmp_path / "run.pt") if through_a_file else outputs, model, IDS
        )
        assert not report.errors
        return list(report.failures)

    assert failures() == []
    assert failures(lambda outputs: outputs["model"]["cache"][1]["keys"].neg_())
    port.model.layers[1].self_attn.scaling *= math.sqrt(2)
    assert failures() == ["model.layers.1.self_attn.o_proj"]


def test_record_keeps_arrays_and_objects_or_raises():
    model = Calling(lambda m, x: (x.numpy(), torch.distributions.Normal(x, 1)))
    with record(model) as outputs:
        model(randn(3))
    assert torch.equal(outputs[""][0], outputs[""][1]["loc"])
    model.function = lambda m, x: iter([x])
    with pytest.raises(TypeError, match="list_iterator"), record(model):
        model(randn(3))


def test_record_of_a_compiled_model_sees_its_modules_and_says_so():
    model = copy.deepcopy(linears())
    model.compile(backend="eager")
    model(randn(8, 32))
    with pytest.warns(UserWarning, match="runs uncompiled"), record(model) as outputs:
        model(randn(8, 32))
    assert list(outputs) == ["0", "1", "2", ""]


def test_the_headline_names_a_part_of_the_output_that_was_not_saved():
    model = Calling(lambda module, x: {"logits": x * 2, "boxes": x[:, :4].sigmoid()})
    x = randn(8, 32)
    report = compare_modules({"output.logits": x * 2}, model, x)
    assert report.verdict.endswith("; output.boxes was not recorded")
