"""A report as one self-contained HTML page."""

import base64
import os
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from syclops.comparison import plots, table
from syclops.comparison.pairs import Pair
from syclops.comparison.text import printable

if TYPE_CHECKING:
    from syclops.comparison.report import Report

_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em; }
h1, h2, td:nth-child(2) { overflow-wrap: anywhere; }
h1 { font-size: 1.3em; } h2 { font-size: 1.1em; margin-top: 2em; } p { margin: .3em 0; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .7em; border-bottom: 1px solid #ddd; text-align: left; }
.number { text-align: right; }
.failed { color: #cf222e; } .passed { color: #1a7f37; } tr.failed { background: #fff5f5; }
pre { background: #f6f8fa; padding: 1em; overflow-x: auto; } img { max-width: 100%; }
"""


def write_page(
    path: str | os.PathLike[str], title: str, report: "Report", pairs: Mapping[str, Pair]
) -> None:
    heading = escape(printable(title))
    page = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>{heading}</title><style>{_STYLE}</style><h1>{heading}</h1>",
        f'<p class="{"passed" if report else "failed"}"><strong>{report.verdict}</strong></p>',
        *(f"<p>{escape(line)}</p>" for line in report.closing_lines()),
    ]
    if len(report) > 1:
        page.append(_image("Error against depth", plots.draw_depth(report)))
    for name, pair in pairs.items():
        page.append(f"<h2>{escape(table.title(name))}</h2>")
        if report[name].size:
            page.append(_image("Plots of the error", plots.draw(pair, report[name])))
        page.append(f"<pre>{escape(str(report[name]))}</pre>")
    rows = table.tabulate(report, report.notes)
    page += ["<h2>Every tensor</h2><table>", f"<tr>{_cells(rows, rows.header, 'th')}</tr>"]
    for name, cells in rows.rows.items():
        opening = "<tr>" if report[name] else '<tr class="failed">'
        page.append(f"{opening}{_cells(rows, cells, 'td')}</tr>")
    Path(path).write_text("\n".join([*page, "</table></html>"]), encoding="utf-8")


def _image(description: str, png: bytes) -> str:
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'


def _cells(rows: table.Table, cells: list[str], tag: str) -> str:
    openings = [
        f'<{tag} class="number">' if rows.is_numeric(i) else f"<{tag}>" for i in range(len(cells))
    ]
    return "".join(f"{opening}{escape(cell)}</{tag}>" for opening, cell in zip(openings, cells))
