"""Arguments that many functions share are described once, and shown in each one's `help()`."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Descriptions = Mapping[str, str]

_ARGS = re.compile(r"^Args:\n((?: .*\n)+)\n?", re.MULTILINE)
_ENTRY = re.compile(r"^    ([\w, ]+): (.*(?:\n {8}.*)*)", re.MULTILINE)
_LATER_SECTION = re.compile(r"^(Raises|Examples):$|\Z", re.MULTILINE)

OF_ANY_ARRAY_FUNCTION = {
    "x": "A NumPy or dpnp array, a torch tensor, a number or a list of numbers. If any operand is"
    " a dpnp array, so is the result; otherwise the result is NumPy's.",
    "axis": "The axis or tuple of axes to reduce. None reduces them all.",
    "keepdims": "Keep the reduced axes, with length one.",
    "where": "A bool mask that broadcasts to `x`. Only the elements where it is true take part.",
    "dtype": "Another dtype to round the exact result to.",
    "out": "A NumPy or dpnp array of the result's dtype to fill. It may overlap the inputs, and is"
    " left as it was if a value is refused.",
    "offsets": "Integers that do not decrease, one more than there are segments.",
    "labels": "The group of each index of `x`'s first axis, or of each element, from 0.",
    "num_groups": "The length of the result's first axis.",
    "device": 'Where host operands are computed: a filter string such as "cpu" or "gpu", a'
    " SyclDevice or a SyclQueue. By default it is SYCLOPS_DEVICE, or else dpctl's default.",
}


def described(*shared: Descriptions) -> Callable[[Function], Function]:
    """Completes a function's `Args` from tables, of which a later one wins."""

    def complete(function: Function) -> Function:
        if function.__doc__ is None:  # python -OO
            return function
        texts = dict(OF_ANY_ARRAY_FUNCTION)
        for table in (*shared, arguments_of(function)):
            texts |= table
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if code.co_flags & inspect.CO_VARKEYWORDS:
            names += tuple([name for table in shared for name in table if name not in names])
        entries = [_entry(name, texts[name]) for name in names if name != "self"]
        rest = _ARGS.sub("", _text_of(function))
        later = next(_LATER_SECTION.finditer(rest)).start()
        sections = rest[:later], "\n".join(["Args:", *entries]), rest[later:]
        function.__doc__ = "\n\n".join(filter(None, map(str.strip, sections)))
        return function

    return complete


def arguments_of(function: Callable[..., Any]) -> dict[str, str]:
    """What its docstring says of each."""
    entries = _ENTRY.findall("".join(_ARGS.findall(_text_of(function))))
    return {name: " ".join(text.split()) for names, text in entries for name in names.split(", ")}


def _text_of(function: Callable[..., Any]) -> str:
    return inspect.cleandoc(function.__doc__ or "") + "\n"


@functools.cache
def _entry(name: str, text: str) -> str:
    return textwrap.fill(f"{name}: {text}", 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
