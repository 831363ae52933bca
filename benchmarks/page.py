"""The results as lines of text, and as the performance page with its chart."""

import importlib.metadata
import re
import textwrap
from pathlib import Path

from matplotlib.figure import Figure

import syclops
from benchmarks.harness import Ceiling, Race

DOCS = Path(__file__).parent.parent / "docs"
METHOD = Path(__file__).with_name("method.md")
PACKAGES = ("dpnp", "intel-opencl-rt", "numpy", "torch", "numba", "opencv-python-headless")
HEADER = ("Case", "syclops, ms", "Floor, ms", "Speed-up over each peer", "Target")
# The cases of the first table and the chart, each with its peer. The worst losses join them.
HEADLINES = {
    "abs_diff, float32, 256 MiB, into out, NumPy operands": "OpenCV",
    "abs_diff of two pictures": "OpenCV",
    "distance, float32, 256 MiB": "NumPy",
    "distance of 1,000 by 1,000 rows of 128 uint8": "torch.cdist",
    "min, float32, 256 MiB": "torch",
    "sum, float32, 256 MiB": "torch",
    "matmul, float32, 1024": "NumPy",
    "exp": "torch",
    "gelu": "torch",
    "softmax, 4096 x 4096": "torch",
    "exp, float64": "torch",
    "allclose, float32": "torch",
    "compare, float32": "Polygraphy",
    "assert_close of 2,000 small tensors": "assert_allclose",
}
# These are yardsticks, and no other way to get the result.
_YARDSTICKS = re.compile(
    "the usual case|compare$|our|a forward pass|one abs_diff|an empty cache|by names|ten calls"
)
# These guard against a slow path. The command prints them, and the page only if they miss a target.
_GUARDS = re.compile(
    "|".join(
        [
            r"^(abs_diff, |min, |argmin, |\w+_min, .*)?int(32|64), ",
            "abs_diff, uint8|^uint8|into out, dpnp|allocating, NumPy",
            "zeros$|half -inf|saturated|every element|simulating|, bfloat16$|float32 to float64",
            r"^(log|sqrt|rsqrt|sin|cos|tanh|erf|sigmoid|silu|hardswish), float16$",
            "transposed$|small integers|one NaN|with NaN|consistent=False|float64 (mean|norm)",
            r"matmul, \w+, 2048|^diagnose, (?!noise)|beside allclose|int32$|generated lazily",
            "2.5 GiB, memory|^import and|a new process, compare|, .npz|memory, 2 GiB",
        ]
    )
)


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def losses(result):
    if isinstance(result, Ceiling):
        over = f"{figure(result.value)} {result.unit}, above {result.limit} {result.unit}"
        return [over] if result.value > result.limit else []
    return [
        f"{speedup:.3f}x over {peer}, short of {asked:.3g}x"
        for peer, speedup, asked in result.verdicts()
        if speedup < asked
    ]


def cells(result):
    verdict = "**missed**" if losses(result) else "met"
    if isinstance(result, Ceiling):
        measured = f"{figure(result.value)} {result.unit}"
        return result.case, "", "", measured, f"at most {result.limit} {result.unit}: {verdict}"
    ratios = ", ".join(f"{p} {figure(time / result.ours)}x" for p, time in result.peers.items())
    targets = ", ".join(f"{asked:.3g}x {peer}" for peer, _, asked in result.verdicts())
    return (
        result.case,
        figure(result.ours * 1e3),
        figure(result.floor * 1e3) if result.floor else "",
        ratios + (f". {result.remark}" if result.remark else ""),
        targets and f"{targets}: {verdict}",
    )


def row(texts):
    return f"| {' | '.join(texts)} |"


def _against_the_fastest(race):
    """Our speed-up, the case and that peer."""
    peer = min(race.peers, key=race.peers.get)
    return race.peers[peer] / race.ours, race.case, peer


def headlines(families):
    """HEADLINES, and each family's worst loss if it is over twofold, by our speed-up."""
    chosen, races = dict(HEADLINES), races_of(families)
    for results in families.values():
        rivalled = [r for r in results if isinstance(r, Race) and r.peers]
        outcomes = map(_against_the_fastest, rivalled)
        outcomes = [each for each in outcomes if not _YARDSTICKS.match(each[2])]
        if outcomes and (worst := min(outcomes))[0] < 0.5:
            chosen[worst[1]] = worst[2]
    return dict(sorted(chosen.items(), key=lambda item: -speed_up(races[item[0]], item[1])))


def speed_up(race, peer):
    return race.peers[peer] / race.ours


def draw(races, chosen, path):
    ratios = [speed_up(races[case], peer) for case, peer in chosen.items()]
    chart = Figure(figsize=(10, 1 + 0.28 * len(chosen)), layout="constrained")
    panel, colours = chart.subplots(), ["#1f77b4" if r >= 1 else "#d9822b" for r in ratios]
    names = [f"{textwrap.shorten(case, 60)}, against {peer}" for case, peer in chosen.items()]
    bars = panel.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    panel.bar_label(bars, [f"{figure(ratio)}x" for ratio in ratios], padding=3, fontsize=8)
    panel.axvline(1, color="black", linewidth=0.8)
    panel.set(xscale="log", xlim=(0.01, 300), ylim=(len(chosen) - 0.4, -0.6), xlabel="Speed-up")
    panel.set_xticks([0.1, 0.3, 1, 3, 10, 100], ["0.1x", "0.3x", "1x", "3x", "10x", "100x"])
    panel.tick_params(axis="y", labelsize=8, length=0)
    chart.savefig(path, dpi=110)


def races_of(families):
    return {r.case: r for results in families.values() for r in results if isinstance(r, Race)}


def table(header, rows):
    return "\n".join(map(row, [header, ["---"] * len(header), *rows]))


def _with_avx2(races, case, peer):
    return f"{figure(speed_up(races[case], peer))}x" if case in races else ""


def _results(title, results, on_avx2):
    rows = []
    for result in results:
        if not _GUARDS.search(result.case):
            case, time, _, ratios, _ = cells(result)
            again = cells(on_avx2[case])[3].partition(". ")[0] if case in on_avx2 else ""
            rows.append([case, time, ratios, again])
    header = ["Case", "syclops, ms", "Speed-up over each peer, or amount", "With AVX2"]
    width = 4 if all(each[3] for each in rows) else 3
    return f"### {title}\n\n" + table(header[:width], [each[:width] for each in rows])


def write(families, under_avx2):
    """`under_avx2` has some cases again, if this CPU has more than that."""
    device, races, on_avx2 = syclops.get_queue().sycl_device, *map(races_of, (families, under_avx2))
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    chosen, instructions = headlines(families), "AVX-512" if has_avx512() else "AVX2"
    summary = [
        [
            case,
            figure(races[case].ours * 1e3),
            peer,
            f"{figure(speed_up(races[case], peer))}x",
            _with_avx2(on_avx2, case, peer),
        ]
        for case, peer in chosen.items()
    ]
    missed = [
        f"- {result.case}: {loss}."
        for results in families.values()
        for result in results
        for loss in losses(result)
    ]
    tables = [_results(title, results, on_avx2) for title, results in families.items()]
    page = METHOD.read_text(encoding="utf-8").format(
        hardware=f"{device.name.strip()}, {device.max_compute_units} compute units, {instructions}",
        versions=versions,
        summary=table(["Case", "syclops, ms", "Against", "Speed-up", "With AVX2"], summary),
        losses="\n".join(missed) or "Every target was met.",
        tables="\n\n".join(tables),
    )
    (DOCS / "performance.md").write_text(page, encoding="utf-8")
    draw(races, chosen, DOCS / "performance.png")


def has_avx512():
    return syclops.get_queue().sycl_device.native_vector_width_float > 8
