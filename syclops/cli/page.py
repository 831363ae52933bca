"""The report as one self-contained HTML page."""

import base64
from collections.abc import Callable
from html import escape
from pathlib import Path

from syclops import Report
from syclops.cli.plots import draw
from syclops.cli.summary import COLUMNS, cells, worst_first
from syclops.comparison.pairs import Pair
from syclops.comparison.text import printable

PLOTTED = 6
_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em; }
h1, h2, td:nth-child(2) { overflow-wrap: anywhere; }
h1 { font-size: 1.3em; } h2 { font-size: 1.1em; margin-top: 2em; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .3em .7em; border-bottom: 1px solid #ddd; text-align: left; }
th:nth-child(n+5), td:nth-child(n+5) { text-align: right; }
.failed { color: #cf222e; } .passed { color: #1a7f37; } tr.failed { background: #fff5f5; }
pre { background: #f6f8fa; padding: 1em; overflow-x: auto; } img { max-width: 100%; }
"""


def write_page(
    path: Path, title: str, verdict: str, report: Report, open_pair: Callable[[str], Pair | str]
) -> None:
    names = worst_first(report)
    plotted = [n for n in names if report[n].mismatches or report[n].max_abs_diff][:PLOTTED]
    rows, sections = [], []
    for name in names:
        result = report[name]
        row = "".join(f"<td>{escape(cell)}</td>" for cell in cells(name, result))
        rows.append(f"<tr>{row}</tr>" if result else f'<tr class="failed">{row}</tr>')
        if name in plotted or not result:
            sections.append(f"<h2>{escape(printable(name))}</h2>")
            if name in plotted and isinstance(pair := open_pair(name), Pair):
                image = base64.b64encode(draw(pair, result)).decode()
                sections.append(
                    f'<img alt="Plots of the error" src="data:image/png;base64,{image}">'
                )
            sections.append(f"<pre>{escape(str(result))}</pre>")
    heading = escape(printable(title))
    page = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>{heading}</title><style>{_STYLE}</style><h1>{heading}</h1>",
        f'<p class="{"passed" if report else "failed"}"><strong>{verdict}</strong></p>',
        f"<table><tr>{''.join(f'<th>{column}</th>' for column in COLUMNS)}</tr>",
        *rows,
        "</table>",
        *sections,
        "</html>",
    ]
    path.write_text("\n".join(page), encoding="utf-8")
