"""`check` over many seeds, on honest functions, on planted bugs and on syclops itself."""

import json
import re
from functools import partial
from pathlib import Path

import pytest
import torch

import syclops
from syclops.checking.answers.operations import OPERATIONS
from tests.kernels.honest import HONEST
from tests.kernels.ours import check_against_itself
from tests.kernels.plain import pasted
from tests.kernels.planted import PLANTED

SEEDS, FEW_SEEDS = range(20), range(5)
PAGE = Path(__file__).parent.parent / "docs/testing.md"


def is_found(kernel, seed):
    try:
        kernel.check(seed=seed)
    except syclops.Counterexample:
        return True
    return False


@pytest.fixture
def one_thread():
    """With more, torch rounds each thread's share of a sum to 16 bits, which is a real fault."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize("name", HONEST)
def test_no_alarm(name):
    for seed in SEEDS:
        HONEST[name].check(seed=seed)


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("family", PLANTED)
def test_the_published_row_of_planted_bugs(family):
    found = {
        name: sum(map(partial(is_found, bug), FEW_SEEDS)) for name, bug in PLANTED[family].items()
    }
    missed = [f"{name}, on {len(FEW_SEEDS) - n}" for name, n in found.items() if n < len(FEW_SEEDS)]
    row = f"| {family} | {'; '.join(found)} | {len(found)} | {'; '.join(missed) or 'none'} |"
    print(row)
    assert row in PAGE.read_text("utf-8")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "int32", "uint64"])
@pytest.mark.parametrize("function", OPERATIONS, ids=lambda function: function.__name__)
def test_syclops_is_like_itself(function, dtype):
    check_against_itself(function, dtype)


AUDITS = {
    "dpnp": {
        ("dpnp.mean(x)", "float16"): r"shape \(65520,\)\s+got 0.0",
        ("dpnp.argmax(x)", "float32"): r"x = \[nan, nan\]\s+got 1",
    },
    "torch": {},
}
if torch.nn.functional.gelu(torch.full((40,), torch.inf)).isnan().any():  # as with AVX-512
    AUDITS["torch"]["torch.nn.functional.gelu(x)", "float32"] = r"got nan at \d\s+expected inf"


@pytest.mark.parametrize("library", AUDITS)
def test_an_audit_has_lines_that_need_no_syclops(python, library):
    audit = python("-m", "syclops", "audit", library, "--json")
    assert audit.returncode == 1
    checks = json.loads(audit.stdout)["checks"]
    texts = {(each["call"], each["dtype"]): each["text"] for each in checks if each["kind"]}
    for case, shown in AUDITS[library].items():
        assert re.search(shown, texts[case])
    for text in texts.values():
        done = python("-c", f"import sys\nsys.modules['syclops'] = None\n{pasted(text)}")
        raised = re.search(r"it raises (\w+)", text)
        assert done.stderr.splitlines()[-1].startswith(raised[1] if raised else "AssertionError")
