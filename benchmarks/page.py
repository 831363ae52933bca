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


def is_charted(result):
    """Races with a target against another tool, but not those that time only a call's cost."""
    if not isinstance(result, Race) or not result.targets or "4 KiB" in result.case:
        return False
    return not {"the usual case", "ten calls on 256 MiB"} & set(result.peers)


def draw(races, path):
    """Our speed-up over the fastest peer of each case."""
    chart = Figure(figsize=(9, 1 + 0.19 * sum(map(len, races.values()))), layout="constrained")
    heights = [len(results) + 1 for results in races.values()]
    panels = chart.subplots(len(races), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, (title, results) in zip(panels, races.items()):
        rivals = [min(r.peers, key=r.peers.get) for r in results]
        ratios = [r.peers[rival] / r.ours for r, rival in zip(results, rivals)]
        colours = ["#1f77b4" if ratio >= 1 else "#d9822b" for ratio in ratios]
        bars = panel.barh([r.case for r in results], [x - 1 for x in ratios], left=1, color=colours)
        labels = [f"{figure(ratio)}x {rival}" for ratio, rival in zip(ratios, rivals)]
        panel.bar_label(bars, labels, padding=3, fontsize=7)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(xscale="log", xlim=(0.1, 600), ylim=(len(results) - 0.4, -0.6))
        panel.set_title(title, loc="left", fontsize=10)
        panel.tick_params(axis="y", labelsize=7, length=0)
    panels[-1].set_xticks([0.3, 1, 3, 10, 30, 100], ["0.3x", "1x", "3x", "10x", "30x", "100x"])
    panels[-1].set_xlabel("Speed-up over the fastest peer")
    chart.savefig(path, dpi=110)


def write(families):
    device = syclops.get_queue().sycl_device
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    missed = [
        f"- {title}, {result.case}: {loss}."
        for title, results in families.items()
        for result in results
        for loss in losses(result)
    ]
    tables = [
        "\n".join([f"### {title}\n", row(HEADER), row(["---"] * 5), *map(row, map(cells, results))])
        for title, results in families.items()
    ]
    page = METHOD.read_text(encoding="utf-8").format(
        hardware=f"{device.name.strip()}, {device.max_compute_units} compute units",
        versions=versions,
        losses="\n".join(missed) or "Every target was met.",
        tables="\n\n".join(tables),
    )
    (DOCS / "performance.md").write_text(page, encoding="utf-8")
    charted = {title: [*filter(is_charted, results)] for title, results in families.items()}
    draw({title: races for title, races in charted.items() if races}, DOCS / "performance.png")
