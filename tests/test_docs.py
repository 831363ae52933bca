"""The examples of the README and docs/ run, and print what the pages show."""

import copy
import doctest
import inspect
import json
import operator
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch

import syclops
import syclops.dask
import syclops.files
import syclops.torch
from syclops._docstrings import arguments_of
from tests import mutation

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
every_page = pytest.mark.parametrize("page", PAGES, ids=operator.attrgetter("name"))


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def run_commands(text):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, shown = re.split(r"(?<!\\)\n", example, maxsplit=1)
        done = subprocess.run(
            command,
            shell=True,
            close_fds=False,
            capture_output=True,
            text=True,
            env={**os.environ, "PATH": path},
        )
        assert (done.returncode, done.stderr) == (int("FAILED" in shown), "")
        assert doctest.OutputChecker().check_output(shown, done.stdout, LOOSELY), done.stdout


@pytest.mark.filterwarnings("ignore:`torch.jit.trace")  # OpenVINO converts with it
@every_page
def test_examples(page, python, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in blocks(page):
        if language == "pycon":
            session = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=LOOSELY).run(session, None, None, False)[0]
            names = session.globs
        elif language == "python":
            Path("example.py").write_text(text, "utf-8")
            done = python("example.py", cwd=tmp_path)
            assert done.returncode == 0, done.stderr
        elif language == "console":
            run_commands(text)
        else:
            assert language in ("sh", "text")  # commands that install, and signatures


@every_page
def test_links_and_make_targets_exist(page):
    text = page.read_text("utf-8")
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for target in re.findall(r"(?:^|`)make ([\w-]+)", text, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")


def test_the_recipes_are_those_that_survive_mutation():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert json.dumps({"logits": {"limits": mutation.LOGIT_LIMITS}}) in text
    assert f"limits={json.dumps(mutation.ROUNDING_LIMITS)}" in text
    assert " ".join(f"--limit {n}={v}" for n, v in mutation.ROUNDING_LIMITS.items()) in text


def test_the_demo(python):
    assert "syclops.abs_diff  4294967295 (uint32)" in python("examples/wrapping.py").stdout


def test_the_reference_has_every_public_name_with_its_signature():
    reference = " ".join((ROOT / "docs/api.md").read_text("utf-8").split())
    for name in [*syclops.__all__, "ExactSum.add", "ExactSum.merge", "ExactSum.result"]:
        public = operator.attrgetter(name)(syclops)
        if inspect.isfunction(public):
            found = inspect.signature(public).parameters.values()
            bare = [p.replace(annotation=p.empty) for p in found if p.name != "self"]
            assert f" {name}{inspect.Signature(bare)}" in reference
        else:
            assert name in reference


def public_functions():
    for module in (syclops, syclops.dask, syclops.files, syclops.torch):
        for public in map(vars(module).get, module.__all__):
            members = vars(public).items() if inspect.isclass(public) else [("", public)]
            yield from (f for name, f in members if inspect.isfunction(f) and name[:1] != "_")


@pytest.mark.parametrize("function", list(public_functions()), ids=lambda f: f.__qualname__)
def test_help_explains_every_argument_and_its_examples_run(function):
    explained = arguments_of(function)
    for name, parameter in inspect.signature(function).parameters.items():
        assert name in (*explained, "self") or parameter.kind is parameter.VAR_KEYWORD
    names = {"np": np, "syclops": syclops, "torch": torch, "copy": copy}
    examples = doctest.DocTestParser().get_doctest(function.__doc__, names, "help", None, 0)
    assert not doctest.DocTestRunner().run(examples).failed


def test_docstrings_may_be_stripped(python):
    assert python("-OO", "-c", "import syclops").returncode == 0


def test_the_differences_from_numpy():
    def outcome(code, names):
        try:
            with warnings.catch_warnings(action="ignore"):
                return str(np.asarray(eval(code, names)).tolist())
        except (OverflowError, ValueError) as error:
            return type(error).__name__

    text = (ROOT / "docs/numpy.md").read_text("utf-8")
    rows = [re.findall("`(.+?)`", line) for line in text.splitlines() if line.startswith("| `")]
    assert rows
    for theirs, their_result, ours, our_result in rows:
        assert outcome(theirs, {"np": np}) == their_result, theirs
        assert outcome(ours, {"np": np, **vars(syclops)}) == our_result, ours
