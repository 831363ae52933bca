"""One mask for many arrays hides only the padding that it was made for."""

import numpy as np
import pytest
import torch

import syclops
from syclops.checking.inputs.samples import ordinary
from syclops.torch import compare_modules
from tests.test_compare_command import run
from tests.test_many_arrays import X, failing
from tests.toy_models import Calling, randn


@pytest.mark.parametrize("shape", [(1, 12), (1, 12, 12, 8), (1, 12, 12)])
@pytest.mark.parametrize("choice", [{}, {"only": "other"}, {"ignore": "hidden"}])
def test_a_mask_that_fits_by_chance(shape, choice):
    keep = np.arange(12)[None] < 7
    expected = {"hidden": ordinary("float32", (1, 12, 30)), "other": ordinary("float32", shape)}
    actual = {name: array.copy() for name, array in expected.items()}
    actual["hidden"][~keep] = actual["other"][~keep] = np.nan
    assert failing(actual, expected, mask=keep, **choice) == ["other"]
    assert failing(actual, expected, overrides={"*": {"mask": keep}}, **choice) == ["other"]
    text = str(syclops.compare_all(actual, expected, mask=keep, **choice))
    assert "name it: overrides={NAME: {'mask': mask}}" in text
    assert failing(actual, expected, mask=keep, overrides={"other": {"mask": keep}}, **choice) == []
    assert failing([actual["other"]], [expected["other"]], mask=keep) == []


@pytest.mark.parametrize(("name", "dtype"), [("valid", int), ("kept", bool), ("mask", "float32")])
def test_a_mask_does_not_hide_its_own_differences(name, dtype):
    keep, scores = np.arange(12)[None] < 7, ordinary("float32", (1, 12))
    expected = {name: keep.astype(dtype), "ids": np.where(keep, 5, 0), "scores": scores}
    actual = {name: np.ones((1, 12), dtype), "ids": np.where(keep, 5, 1), "scores": scores}
    assert failing(actual, expected, mask=keep) == failing(expected, actual, mask=keep) == [name]


def test_the_mask_of_one_step_hides_nothing_of_another():
    short, long = np.array([[1, 1, 0], [1, 1, 1]]), np.ones((2, 3), int)

    def steps(second_mask, last):
        hidden = np.ones((2, 3, 4), "float32")
        hidden[0, 2] = last
        return [{"mask": mask, "hidden": hidden} for mask in (short, second_mask)]

    assert failing(steps(short, 9), steps(short, 1), mask=short) == []
    assert "1.hidden" in failing(steps(long, 9), steps(long, 1), mask=short)


def test_the_mask_of_one_sequence_is_not_spread_over_a_weight():
    expected = {"hidden": ordinary("float32", (1, 8, 30)), "w": ordinary("float32", (32, 8, 3))}
    actual = {name: array.copy() for name, array in expected.items()}
    actual["hidden"][:, 5:] = actual["w"][:, 5:] = 0
    assert failing(actual, expected, mask=np.arange(8)[None] < 5) == ["w"]


@pytest.mark.parametrize("tokens", [12, 9])
def test_the_padding_of_an_encoder_hides_nothing_of_its_decoder(tokens):
    keep = np.arange(12)[None] < 7
    expected = {
        "logits": ordinary("float32", (1, tokens, 50)),
        "encoder_last_hidden_state": ordinary("float32", (1, 12, 30)),
    }
    actual = {name: array.copy() for name, array in expected.items()}
    actual["logits"][0, -1] = 0
    assert failing(actual, expected, mask=keep) == ["logits"]
    actual["encoder_last_hidden_state"][~keep] = np.nan
    assert failing(actual, expected, overrides={"encoder_*": {"mask": keep}}) == ["logits"]


def test_a_cache_with_more_tokens_than_the_mask():
    keep, keys = np.arange(12)[None] < 7, ordinary("float32", (1, 12, 32, 4))
    lost = np.where(keep[..., None, None], keys, 0)
    for name in ("past_key_values", "present.0.key", "present_0", "presents.1", "layer.values"):
        assert failing({"x": X, name: lost}, {"x": X, name: keys}, mask=keep) == [name]
    assert failing({"x": X, "heads": lost}, {"x": X, "heads": keys}, mask=keep) == []


def test_a_mask_that_fits_the_last_norms_of_an_encoder_and_a_decoder():
    keep = np.arange(4) < np.array([[4], [2]])
    expected = dict.fromkeys(["encoder.norm", "decoder.norm"], np.ones((2, 4, 8)))
    actual = {**expected, "decoder.norm": expected["decoder.norm"] * keep[..., None]}
    assert failing(actual, expected, mask=keep) == ["decoder.norm"]


SHORT, LONG = np.array([[1, 1, 0], [1, 1, 1]]), np.ones((2, 3), int)


def hidden(last):
    values = np.ones((2, 3, 4), "float32")
    values[0, 2] = last
    return values


@pytest.mark.parametrize(
    "names",
    [
        ("src_mask", "tgt_mask"),
        ("prompt_a/attention_mask", "prompt_b/attention_mask"),
        ("b0/valid", "b1/valid"),
        ("ids", "Decoder.Mask"),
    ],
)
@pytest.mark.parametrize("choice", [{}, {"only": "h*"}])
def test_another_mask_among_the_results_shows_another_sequence(names, choice):
    def results(other, last):
        return {**dict(zip(names, (SHORT, other))), "h0": hidden(1), "h1": hidden(last)}

    assert failing(results(LONG, 9), results(LONG, 1), mask=SHORT, **choice) == ["h1"]
    for same in (SHORT, SHORT == 0, np.where(SHORT, 0, -np.inf)):
        assert failing(results(same, 9), results(same, 1), mask=SHORT, **choice) == []


@pytest.mark.parametrize("ignored", ["*/mask", "*/mask.npy"])
@pytest.mark.parametrize(("other", "status"), [(LONG, 1), (SHORT, 0)])
def test_masks_that_only_the_reference_has_saved(other, status, ignored, tmp_path):
    for step, mask in enumerate([SHORT, other]):
        for side, last in [("port", 9), ("reference", 1)]:
            (tmp_path / side / str(step)).mkdir(parents=True)
            np.save(tmp_path / side / str(step) / "h.npy", hidden(last))
        np.save(tmp_path / "reference" / str(step) / "mask.npy", mask)
    options = "--mask", tmp_path / "reference/0/mask.npy", "--ignore", ignored
    assert run(tmp_path / "port", tmp_path / "reference", *options).exit_code == status
    actual, expected = ({"a": hidden(last), "b": hidden(last)} for last in (9, 1))
    failures = failing(actual, expected | {"mask": other}, mask=SHORT, ignore="mask")
    assert failures == (["a", "b"] if status else [])


@pytest.mark.parametrize(("lone", "failures"), [(object(), ["a", "b"]), (None, []), ("[MASK]", [])])
def test_a_mask_that_cannot_be_read_may_be_another(lone, failures):
    actual, expected = ({"a": hidden(last), "b": hidden(last)} for last in (9, 1))
    assert failing(actual, expected | {"mask": lone}, mask=SHORT, ignore="mask") == failures


@pytest.mark.parametrize(("mask", "failures"), [(LONG, ["a", "b"]), (SHORT, [])])
def test_another_mask_wherever_it_lies(mask, failures):
    actual, expected = ({"a": hidden(last), "b": hidden(last)} for last in (9, 1))
    for_attention = np.where(mask, 0, -1e9)[:, None, None]
    for in_port, in_reference in [
        ({}, {"inputs": {"tgt_mask": mask}}),
        ({}, {"masks": (mask,)}),
        ({"mask": None}, {"mask": mask}),
        ({"mask": for_attention}, {"mask": for_attention}),
        ({"mask": for_attention}, {"mask": mask}),
        ({"mask": mask[..., None]}, {}),
    ]:
        options = {"mask": SHORT, "only": ["a", "b"]}
        assert failing(actual | in_port, expected | in_reference, **options) == failures


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("valid", lambda mask: mask[..., None]),
        ("attention_mask", lambda mask: np.where(mask, 0, -1e9)),
        ("Masks.0", lambda mask: np.repeat(mask[..., None], 4, axis=2)),
    ],
)
def test_a_mask_in_another_form_does_not_hide_its_own_differences(name, form):
    actual, expected = ({"h": hidden(1), name: form(mask)} for mask in (LONG, SHORT))
    assert failing(actual, expected, mask=SHORT) == [name]


@pytest.mark.parametrize(
    "names",
    [
        ("encoder/out", "decoder/out"),
        ("encoder_hidden", "decoder_logits"),
        ("src_states", "tgt_states"),
        ("hidden", "generation_scores"),
    ],
)
def test_names_that_show_a_second_sequence(names):
    actual, expected = (dict(zip(names, (hidden(1), hidden(last)))) for last in (9, 1))
    assert failing(actual, expected, mask=SHORT) == [names[1]]
    assert failing(actual, expected, overrides={names[1]: {"mask": SHORT}}) == []


def attending(source, target, keep):
    return target + (source * keep[..., None]).mean(1, keepdim=True)


@pytest.mark.parametrize("are_ids", [False, True])
def test_a_port_does_not_pass_by_a_mask_that_fits_two_of_its_inputs(are_ids):
    keep = torch.arange(12)[None] < 7
    table = randn(50, 32)
    ids = torch.randint(50, (2, 1, 12), generator=torch.Generator().manual_seed(0))

    def model(kept):
        def forward(_, source, target, positions):
            source, target = (table[x] if are_ids else x for x in (source, target))
            return attending(source, target, keep) * kept

        return Calling(forward)

    source, target = ids if are_ids else table[ids]
    port, reference, positions = model(keep[..., None]), model(1), torch.arange(12)[None]
    assert compare_modules(reference, model(1), (source, target, positions), mask=keep)
    assert compare_modules(port, reference, (source, source.clone(), positions), mask=keep)
    report = compare_modules(port, reference, (source, target, positions), mask=keep)
    assert not report
    assert "fits two of its inputs" in " ".join(str(report).split())
    overrides = {"*": {"mask": keep}}
    assert compare_modules(port, reference, (source, target, positions), overrides=overrides)
