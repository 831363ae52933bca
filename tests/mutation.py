"""Random comparisons that pass, and ways to spoil one thing in each."""

import collections
import copy
import dataclasses
import fnmatch
import functools
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pandas as pd

import syclops

# The recipes of the docs. tests/test_docs.py holds the pages to these.
LOGIT_LIMITS = {"max_kl": 0.5}
ROUNDING_LIMITS = {"error_ratio": 1.2, "max_error_ratio": 4}
RECIPES = {
    "a baseline": {},
    "a baseline, and limits for the logits": {},
    "the default tolerance": {},
    "a tolerance": {"rtol": 0.03, "atol": 1e-4},
    "the same": {"atol": 0, "check_dtype": True},
    "rounded to nearest": {"ulp": 0},
    "within half a step": {"ulp": 0.5},
    "rounded, not truncated": {"limits": ROUNDING_LIMITS},
}
NARROW_DTYPES = ("float32", "float16", "bfloat16")


class Leaf(NamedTuple):
    expected: np.ndarray
    actual: np.ndarray
    baseline: np.ndarray
    sizes: np.ndarray  # of the ordinary values at each place, to which the noise is in proportion
    counts: np.ndarray  # False where the user's mask is meant to apply and is off


@dataclasses.dataclass
class Call:
    """The layout of the containers is a tree of (kind, {key: child}), whose leaves are paths."""

    recipe: str
    layout: object
    leaves: dict
    options: dict
    chosen: list  # the paths that the user did not set aside

    def actual(self):
        return build(self.layout, {path: leaf.actual for path, leaf in self.leaves.items()})

    def passes(self, actual):
        """False if it fails or raises. Both ways to judge must say the same."""
        expected = build(self.layout, {path: leaf.expected for path, leaf in self.leaves.items()})
        options = dict(self.options)
        if self.recipe.startswith("a baseline"):
            honest = {path: leaf.baseline for path, leaf in self.leaves.items()}
            options["baseline"] = build(self.layout, honest)
        try:
            report = syclops.compare_all(actual, expected, **options)
        except (TypeError, ValueError) as error:
            return False, error
        try:
            syclops.assert_close(actual, expected, **options)
        except AssertionError:
            assert not report, "compare_all passes what assert_close fails"
        else:
            assert report, f"assert_close passes what compare_all fails: {report}"
        return report.passed, report


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def generate(rng, dtypes=NARROW_DTYPES):
    recipe = pick(rng, *RECIPES, "a baseline", "a baseline")
    dtype = np.dtype(pick(rng, *dtypes))
    batch, tokens = pick(rng, 1, 2), pick(rng, 3, 12, 20)
    width = functools.partial(pick, rng, tokens, 1, 16, 33, 70)
    mask = None
    if rng.random() < 0.4:
        mask = np.arange(tokens) < rng.integers(2, tokens + 1, (batch, 1))
    shapes = {
        "hidden": (batch, tokens, width()),
        "logits": (batch, tokens, 40),
        "pooled": (batch, width()),
        "cache": (batch, pick(rng, tokens, 2), tokens, 4),
        "bias": (width(),),
        "loss": (),
        "ids": (batch, tokens),
    }
    names = ["hidden", *(name for name in list(shapes)[1:] if rng.random() < 0.4)]
    if "logits" in recipe and "logits" not in names:
        names.append("logits")
    layout = lay_out(rng, names)
    leaves = {}
    for path, name in paths_in(layout):
        counts = np.ones(shapes[name], bool)
        # Only these have tokens on their second axis. A mask can fit the others only by chance.
        if mask is not None and name in ("hidden", "logits"):
            counts &= mask[..., None]
        leaves[path] = make_leaf(rng, name, counts, dtype, recipe)

    options, overrides = dict(RECIPES[recipe]), {}
    if mask is not None:
        options["mask"] = mask
        for path, name in paths_in(layout):
            is_ambiguous = name == "hidden" and shapes[name][2] == tokens and len(leaves) > 1
            if is_ambiguous:
                overrides[path] = {"mask": mask}
    for path, name in paths_in(layout):
        if name == "logits" and "logits" in recipe:
            overrides.setdefault(path, {})["limits"] = LOGIT_LIMITS
        # So few values say nothing of how they were rounded, as the docs tell.
        if recipe == "rounded, not truncated" and leaves[path].counts.sum() < 400:
            overrides.setdefault(path, {})["limits"] = {"error_ratio": 4}
    if overrides:
        options["overrides"] = {p: o for p, o in overrides.items() if not p.endswith("ids")}
    chosen = choose(rng, layout, options)
    return Call(recipe, layout, leaves, options, chosen)


def make_leaf(rng, name, counts, dtype, recipe):
    shape = counts.shape
    if name == "ids":
        ids = rng.integers(100_000, 128_000, shape)
        return Leaf(ids, ids.copy(), ids.copy(), np.zeros(shape), counts)
    sizes = np.ones(shape)
    style = pick(rng, "plain", "heavy", "channels", "row", "offset", "sparse", "small")
    if name == "logits" or not shape:
        style = "plain"
    if style == "channels" and shape[-1] >= 16:
        sizes[..., rng.choice(shape[-1], 2)] = 3000
    elif style == "row" and len(shape) > 2:
        sizes[0, 0] = 200
    elif style == "small" and recipe.startswith(("a baseline", "rounded", "within")):
        sizes *= 1e-2 if dtype == np.float16 else 1e-12
    values = (
        rng.standard_t(2, shape).clip(-1e3, 1e3) if style == "heavy" else rng.normal(size=shape)
    )
    if style == "offset":
        values += 30
    if style == "channels":  # a massive activation keeps its sign
        values = np.where(sizes > 1, 1 + values / 10, values)
    expected = np.asarray(values * sizes * (rng.random(shape) < 0.5 if style == "sparse" else 1))
    if expected.size >= 100 and rng.random() < 0.4:
        fill = pick(rng, -1e4, -np.inf, -6e4 if dtype == np.float16 else -1e9)
        filled = rng.random(shape) < pick(rng, 0.01, 0.5, 1)
        filled[..., 0] = False
        expected[filled] = fill

    def run():
        """An honest result has the noise of a sum, beside its last rounding."""
        if not recipe.startswith("a baseline"):
            return expected.astype(dtype)
        # A few values may all be small, and a baseline cannot show their noise, as the docs tell.
        is_long = np.count_nonzero(counts & (abs(expected) < 1e3)) >= 30
        scale = sizes if is_long else np.minimum(abs(expected), sizes)
        noise = rng.uniform(-1, 1, shape) * scale * float(ml_dtypes.finfo(dtype).eps) / 8
        return np.asarray(expected + noise).astype(dtype)

    actual, baseline = run(), run()
    if recipe == "the same":
        expected = actual.copy()
    actual[~counts] = pick(rng, 0, np.nan)
    return Leaf(expected, actual, baseline, sizes * (30 if style == "offset" else 1), counts)


def lay_out(rng, names, path=""):
    if len(names) == 1 and rng.random() < (0.7 if path else 0.3):
        return path, names[0]
    kind = pick(rng, "dict", "dict", "list", "tuple", "namedtuple", "dataclass", "subclass")
    names = [str(name) for name in rng.permutation(names)]
    cuts = [at for at in range(1, len(names)) if rng.random() < 0.7]
    groups = [names[start:end] for start, end in zip([0, *cuts], [*cuts, len(names)])]
    children = {}
    for number, group in enumerate(groups):
        key = number if kind in ("list", "tuple") else "_".join(group)
        children[key] = lay_out(rng, group, f"{path}.{key}".lstrip("."))
    return kind, children


def paths_in(layout):
    head, rest = layout
    if isinstance(rest, str):
        return [(head, rest)]
    return [found for child in rest.values() for found in paths_in(child)]


class Outputs(dict):
    """Holds its last array in an attribute, as a cache does."""


def build(layout, arrays):
    """An array that `arrays` lacks is left out, and so is a container that is then empty."""
    kind, children = layout
    if isinstance(children, str):
        return arrays[kind]
    items = {
        key: build(child, arrays)
        for key, child in children.items()
        if any(path in arrays for path, _ in paths_in(child))
    }
    if kind == "namedtuple":
        return collections.namedtuple("Results", items)(**items)
    if kind == "dataclass":
        return dataclasses.make_dataclass("Results", items)(**items)
    if kind == "subclass":
        holder, last = Outputs(items), list(children)[-1]
        if last in holder and len(children) > 1:
            setattr(holder, last, holder.pop(last))
        return holder
    return items if kind == "dict" else {"list": list, "tuple": tuple}[kind](items.values())


def choose(rng, layout, options):
    """May add `only` or `ignore` to the options. Returns the paths that are still to be judged."""
    paths = [path for path, _ in paths_in(layout)]
    [hidden] = [path for path, name in paths_in(layout) if name == "hidden"]
    if len(paths) == 1 or rng.random() < 0.5:
        return paths
    parts = pick(rng, *paths).split(".")
    parts = parts[: rng.integers(1, len(parts) + 1)]
    if len(parts) > 1 and rng.random() < 0.5:
        parts[rng.integers(len(parts) - 1)] = "*"
    pattern = ".".join(parts)
    matched = [
        p for p in paths if fnmatch.fnmatch(p, pattern) or fnmatch.fnmatch(p, pattern + ".*")
    ]
    option = pick(rng, "only", "ignore")
    chosen = matched if option == "only" else [path for path in paths if path not in matched]
    if not chosen or ("mask" in options and hidden not in chosen):
        return paths  # a call with nothing left, or nothing for its mask, raises
    options[option] = pattern
    return chosen


def spoil(rng, call):
    """Returns what was spoiled, in words, and the new actual. None if this way does not suit."""
    path = pick(rng, *call.chosen)
    leaf = call.leaves[path]
    way = pick(rng, "element", "element", "row", "column", "nan", "leaf", "branch")
    arrays = {each: leaf.actual for each, leaf in call.leaves.items()}
    if way == "branch":
        parts = path.split(".")
        branch = ".".join(parts[: rng.integers(1, len(parts) + 1)])
        arrays = {p: a for p, a in arrays.items() if p != branch and not p.startswith(branch + ".")}
        return (f"{branch} is lost", build(call.layout, arrays)) if path else None
    if way == "leaf":
        arrays[path] = pick(rng, None, {}, leaf.actual[None], [leaf.actual, leaf.actual], "text")
        return f"{path} is replaced", build(call.layout, arrays)

    actual = copy.deepcopy(leaf.actual)
    expected = leaf.expected.astype(np.float64)
    # Such an element is neither masked, nor a fill, nor lost in the noise of the sums.
    is_ordinary = leaf.counts & (abs(expected) >= leaf.sizes) & (abs(expected) < 1e3 * leaf.sizes)
    places = np.argwhere(leaf.counts if actual.dtype.kind == "i" else is_ordinary)
    if not len(places):
        return None
    index = tuple(pick(rng, *places))
    if actual.dtype.kind == "i":
        actual[index] += 1
    elif way == "element":
        with np.errstate(over="ignore"):
            actual[index] = expected[index] * pick(rng, 0, -1, 2)
    elif way == "nan":
        actual[index] = pick(rng, np.nan, np.inf)
    else:
        line = (*index[:-1], slice(None)) if way == "row" else (..., *index[-1:])
        line = line if index else ()
        actual[line] = np.where(np.isfinite(actual[line]), 0, actual[line])
    arrays[path] = actual
    return f"{way} at {index} of {path!r}", build(call.layout, arrays)


def try_seed(seed, dtypes=NARROW_DTYPES, mutations=3):
    """Returns how many spoiled results were refused, and raises if any was not."""
    rng = np.random.default_rng(seed)
    call = generate(rng, dtypes)
    passed, report = call.passes(call.actual())
    assert passed, f"seed {seed}, {call.recipe}: a false alarm\n{report}"
    spoiled = list(filter(None, (spoil(rng, call) for _ in range(mutations))))
    for words, actual in spoiled:
        passed, report = call.passes(actual)
        assert not passed, f"seed {seed}, {call.recipe}: it passes though {words}\n{report}"
    return len(spoiled)


def try_table(seed):
    """The same for a data frame, whose columns come in any order."""
    rng = np.random.default_rng(seed)
    rows = pick(rng, 1, 3, 40)
    columns = {
        name: rng.uniform(n, n + 0.5, rows) * pick(rng, 1, 1e6) for n, name in enumerate("abc", 1)
    }
    expected = pd.DataFrame({**columns, "step": rng.integers(10**8, 10**9, rows)})
    actual = expected[rng.permutation(expected.columns)].copy()
    options = pick(rng, {}, {"rtol": 1e-3}, {"ulp": 0})
    assert syclops.compare_all(actual, expected, **options)
    if rng.random() < 0.5:
        actual = actual.rename(columns={"a": "b", "b": "a"})
    elif rng.random() < 0.5:
        actual.loc[rng.integers(rows), "step"] += 1
    else:
        actual.loc[rng.integers(rows), "a"] *= -1
    assert not syclops.compare_all(actual, expected, **options), (seed, actual, expected)
