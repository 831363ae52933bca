"""A report as one self-contained HTML page."""

import base64
from collections.abc import Mapping
from html import escape

from syclops.comparison.render import plots, table, text
from syclops.comparison.render.pictures import Picture
from syclops.comparison.render.summary import Diagnosis, Summary, closing_lines, headline
from syclops.comparison.words import printable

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


def make_page(
    title: str,
    summary: Summary,
    diagnosis: Diagnosis | None,
    pictures: Mapping[str, Picture | None],
) -> str:
    """Each path in `pictures` gets a section. It has no picture if it is empty, or has changed."""
    heading, verdicts = escape(printable(title)), summary.verdicts
    style = "passed" if summary.passed else "failed"
    remarks = map(printable, summary.port.remarks if summary.port else ())
    page = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>{heading}</title><style>{_STYLE}</style><h1>{heading}</h1>",
        f'<p class="{style}"><strong>{headline(summary)}</strong></p>',
        *(f"<p>{escape(line)}</p>" for line in [*remarks, *closing_lines(summary, diagnosis)]),
    ]
    if len(verdicts) > 1:
        page.append(_image("Error against depth", plots.draw_depth(verdicts)))
    for path, picture in pictures.items():
        page.append(f"<h2>{escape(table.title(path))}</h2>")
        if picture:
            page.append(_image("Plots of the error", plots.draw(picture, verdicts[path])))
        elif verdicts[path].measured.tally.counts.included:
            page.append("<p>There is no plot: the arrays have changed since they were judged.</p>")
        explanation = "\n".join(text.explain(verdicts[path]))
        page.append(f"<pre>{escape(explanation)}</pre>")
    rows = table.tabulate(verdicts, summary.notes)
    page += ["<h2>Every tensor</h2><table>", f"<tr>{_cells(rows, rows.header, 'th')}</tr>"]
    for path, cells in rows.rows.items():
        opening = "<tr>" if verdicts[path].passed else '<tr class="failed">'
        page.append(f"{opening}{_cells(rows, cells, 'td')}</tr>")
    return "\n".join([*page, "</table></html>"])


def _image(description: str, png: bytes) -> str:
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'


def _cells(rows: table.Table, cells: list[str], tag: str) -> str:
    openings = [
        f'<{tag} class="number">' if rows.is_numeric(i) else f"<{tag}>" for i in range(len(cells))
    ]
    return "".join(f"{opening}{escape(cell)}</{tag}>" for opening, cell in zip(openings, cells))
