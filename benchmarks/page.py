"""The results as lines of text, and as the performance page with its chart."""

import importlib.metadata
from pathlib import Path

from matplotlib.figure import Figure

import syclops
from benchmarks.harness import Ceiling, Race

DOCS = Path(__file__).parent.parent / "docs"
METHOD = Path(__file__).with_name("method.md")
PACKAGES = ("dpnp", "intel-opencl-rt", "numpy", "torch", "numba", "opencv-python-headless")
HEADER = ("Case", "syclops, ms", "Floor, ms", "Speed-up over each peer", "Target")
# The cases of the first table and the chart, each with its peer.
HEADLINES = {
    "abs_diff, float32, 256 MiB, into out, NumPy operands": "OpenCV",
    "abs_diff, allocating, 16 MiB": "OpenCV",
    "min, float32, 256 MiB": "torch",
    "sum, float32, 256 MiB": "torch",
    "dot, float64, 256 MiB": "NumPy",
    "sum over axis 0, wide-ranging": "NumPy",
    "matmul, float32, 1024": "NumPy",
    "exp": "torch",
    "gelu": "torch",
    "softmax, 4096 x 4096": "torch",
    "exp, float64": "torch",
    "softmax, float64 to float64": "torch",
    "allclose, float32": "torch",
    "compare, float32": "Polygraphy",
    "assert_close of 2,000 small tensors": "assert_allclose",
    "compare_all of 2,000 small tensors": "assert_allclose",
    "a new process, assert_close on four pairs of dtypes": "torch",
}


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


def headline(races):
    """Each of HEADLINES with the peer that counts, and our speed-up over it."""
    for case, peer in HEADLINES.items():
        yield case, peer, races[case].peers[peer] / races[case].ours


def draw(races, path):
    cases, peers, ratios = zip(*headline(races))
    chart = Figure(figsize=(9, 1 + 0.28 * len(cases)), layout="constrained")
    panel, colours = chart.subplots(), ["#1f77b4" if r >= 1 else "#d9822b" for r in ratios]
    names = [f"{case}, against {peer}" for case, peer in zip(cases, peers)]
    bars = panel.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    panel.bar_label(bars, [f"{figure(ratio)}x" for ratio in ratios], padding=3, fontsize=8)
    panel.axvline(1, color="black", linewidth=0.8)
    panel.set(xscale="log", xlim=(0.02, 300), ylim=(len(cases) - 0.4, -0.6), xlabel="Speed-up")
    panel.set_xticks([0.1, 0.3, 1, 3, 10, 100], ["0.1x", "0.3x", "1x", "3x", "10x", "100x"])
    panel.tick_params(axis="y", labelsize=8, length=0)
    chart.savefig(path, dpi=110)


def races_of(families):
    return {r.case: r for results in families.values() for r in results if isinstance(r, Race)}


def write(families, under_avx2):
    """`under_avx2` has the headline cases again, if this CPU has more than that."""
    device, races = syclops.get_queue().sycl_device, races_of(families)
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    columns = [
        [f"{figure(r)}x" for *_, r in headline(races_of(f))] for f in (families, under_avx2) if f
    ]
    sets = ["AVX-512", "AVX2"] if has_avx512() else ["AVX2"]
    summary = [row(["Case", "syclops, ms", "Against", *sets]), row(["---"] * (3 + len(sets)))]
    summary += [
        row([case, figure(races[case].ours * 1e3), peer, *ratios])
        for (case, peer), *ratios in zip(HEADLINES.items(), *columns)
    ]
    missed = [
        f"- {result.case}: {loss}."
        for results in families.values()
        for result in results
        for loss in losses(result)
    ]
    tables = [
        "\n".join([f"### {title}\n", row(HEADER), row(["---"] * 5), *map(row, map(cells, results))])
        for title, results in families.items()
    ]
    page = METHOD.read_text(encoding="utf-8").format(
        hardware=f"{device.name.strip()}, {device.max_compute_units} compute units, {sets[0]}",
        versions=versions,
        summary="\n".join(summary),
        losses="\n".join(missed) or "Every target was met.",
        tables="\n\n".join(tables),
    )
    (DOCS / "performance.md").write_text(page, encoding="utf-8")
    draw(races, DOCS / "performance.png")


def has_avx512():
    return syclops.get_queue().sycl_device.native_vector_width_float > 8
