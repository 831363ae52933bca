"""Tables of numbers, as programs, spreadsheets and pandas write them."""

import codecs
import itertools
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops.files.contents import Contents, Other, TensorRef
from syclops.files.errors import BadFile, NotTensors
from syclops.files.facts import Fact, Family, Remark, value_of_bytes
from syclops.files.formats.text_lines import BLANK, Text, split_lines
from syclops.files.formats.text_tables import Table, cells_of
from syclops.files.formats.whole_columns import cells_of_integers
from syclops.files.hints import Hints
from syclops.files.io.sources import LabelledBytes, start_of
from syclops.files.io.tensors import Ambiguity, InMemory, Tensor, check_size, take_shape

MAX_TEXT_BYTES = 2 << 30
_LONE_NUMBER = re.compile(
    r"(^|[\s,;\[\"])[-+]?(\d++[.,]?\d*+(e[-+]?\d+)?|[.]\d+(e[-+]?\d+)?|nan|inf)([\s,;\]\"]|$)", re.I
)
_CONTROL_CODE = re.compile(r"[\0-\x08\x0e-\x1f\x7f]")
_BARE_INTEGER = re.compile(r"(?<![\w.+-])[-+]?\d++(?![\w.])")
# How pandas starts a table whose columns have no names: with an empty cell above its index.
_NUMBERED_HEADER = re.compile(r'\n*+("")?([,;\t])"?0"?(\2"?\d++"?)*+\n')
_COLUMN_NUMBERS = Remark("header", "the numbers of the columns")
_FIRST_ROW_DOUBT = (
    "its first row counts from 0, and may be values or the header that pandas writes; "
    "give the --shape of the values, or save it with header=False"
)
_COMMA_DOUBT = (
    "it may be two columns of integers, or one with a decimal comma; "
    "pass --shape=-1,2, or save it with points"
)


def is_text(file: LabelledBytes, hints: Hints) -> bool:
    """Whether it starts with nothing but printable characters, and a number that stands apart."""
    # A few bytes can spell a number by chance, and hide nothing if they are compared as bytes.
    if hints.dtype is not None and hints.dtype.itemsize == 1 and file.size < 16:
        return False
    start = start_of(file, 4096)
    is_utf16 = start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = start.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    is_mostly_ascii = sum(character.isascii() for character in text) > 0.9 * len(text)
    return is_mostly_ascii and not _CONTROL_CODE.search(text) and bool(_LONE_NUMBER.search(text))


def list_text(file: LabelledBytes, hints: Hints) -> Contents:
    if file.size > MAX_TEXT_BYTES:
        raise BadFile(f"a text file may have at most {MAX_TEXT_BYTES >> 30} GiB; save it as .npy")
    text = Text.of(start_of(file, file.size))
    others: list[Other] = list(text.account())
    header = text.headings[-1].text if text.headings and not text.headings[-1].is_comment else ""
    body = text.body
    if numbered := _numbered_header(body):
        others.append(_COLUMN_NUMBERS)
        header, body = numbered.strip("\n"), "\n" * numbered.count("\n") + body[len(numbered) :]
    has_index = _is_above_an_index(header, body)
    if has_index:
        body, labels = _without_index(body, header)
        header = header[header.index(_first_delimiter(header)) + 1 :]
        others.append(Fact("index", "the labels of the rows", labels))

    table = Table(body)
    values = table.read()
    others += [*_account_for_empty_cells(table), *_account_for_blocks(table, rows=len(values))]
    others += _account_for_asterisks(text, table, columns=values.shape[1])
    has_header = _names_the_columns(header, table, columns=values.shape[1]) or has_index
    others += text.account_for_prose(rows=len(values), has_header=has_header)
    may_start_with_header = not has_header and _starts_with_column_numbers(table, values)

    def as_tensor(cells: NDArray[Any]) -> Tensor:
        if may_start_with_header:
            return _with_or_without_first_row(file.label, body, cells, hints)
        return _shaped(file.label, cells, hints)

    tensor, integers = as_tensor(values), None
    if may_start_with_header and math.prod(tensor.shape) < values.size:
        others.append(_COLUMN_NUMBERS)
    if hints.shape is None and not has_header and _may_have_decimal_commas(table, body, values):
        tensor.ambiguity = Ambiguity(doubt=_COMMA_DOUBT, hides_distances=True)
    if (is_integer := cells_of_integers(table, values)).any():
        integers = TensorRef(lambda: as_tensor(np.where(is_integer, values, np.nan)))
    return Contents({"": TensorRef(lambda: tensor, integers=integers)}, others)


def _numbered_header(body: str) -> str:
    """The line ",0,1,2" with which the body starts, if it does, and the empty ones before it."""
    line = _NUMBERED_HEADER.match(body)
    if line and re.findall(r"\d+", line[0]) == list(map(str, range(line[0].count(line[2])))):
        return line[0]
    return ""


def _first_delimiter(header: str) -> str:
    return header.removeprefix('""')[:1]


def _is_above_an_index(header: str, body: str) -> bool:
    """Whether it has a name for each column but the first."""
    delimiter = _first_delimiter(header)
    if delimiter not in (",", ";", "\t"):
        return False
    first_row = next((line for line in split_lines(body) if line.strip(BLANK)), "")
    _, *names = cells_of(header, delimiter)
    return all(names) and len(cells_of(first_row, delimiter)) == 1 + len(names)


def _without_index(body: str, header: str) -> tuple[str, object]:
    """The rows without their first cells, and what stands for those."""
    delimiter = _first_delimiter(header)
    row = re.compile(rf'^("(?:[^"\n]|"")*+"|[^{delimiter}\n]++){delimiter}(.*)', re.MULTILINE)
    labels = []

    def take_label(found: re.Match[str]) -> str:
        label, cells = found.groups()
        labels.append(label.strip('" '))
        return cells if cells.strip(BLANK) else '""'  # missing values, which must not vanish

    rows = row.sub(take_label, body)
    return rows, value_of_bytes("\n".join(labels).encode())


def _names_the_columns(header: str, table: Table, columns: int) -> bool:
    """A mere title does not have a cell for each column."""
    delimiter = table.delimiter or "\t"
    if delimiter not in header:
        return False
    names = cells_of(header, delimiter)
    if table.has_empty_last_column and len(names) == columns + 1 and names[-1]:
        raise NotTensors("its last column has a name and no values; write nan for missing ones")
    return len(names) >= columns and not any(names[columns:])


def _account_for_empty_cells(table: Table) -> list[Other]:
    """pandas writes nothing for a NaN, but a program or a spreadsheet may add delimiters too."""
    others: list[Other] = []
    if table.has_empty_last_column:
        others.append(Remark("line ends", "an empty last column"))
    if table.empty_rows:
        reason = "rows of empty cells, as pandas writes NaNs"
        others.append(Fact("empty rows", reason, sorted(table.empty_rows), Family.ANY))
    return others


def _account_for_asterisks(text: Text, table: Table, columns: int) -> list[Other]:
    """Fortran writes them for a number that is too wide. At the top they look like a heading."""
    lines = (cells_of(heading.text, table.delimiter) for heading in text.headings)
    count = sum(len(cells) == columns and set("".join(cells)) == {"*"} for cells in lines)
    reason = "rows of asterisks, as Fortran writes an overflow"
    return [Fact("asterisks", reason, count, Family.ANY)] if count else []


def _account_for_blocks(table: Table, rows: int) -> list[Other]:
    """An empty line after every row only comes of doubled line ends."""
    ends = sorted(table.empty_lines | {0, rows})
    lengths = [end - start for start, end in itertools.pairwise(ends)]
    if len(lengths) in (1, rows):
        return []
    return [Fact("blocks", "the rows between empty lines", lengths, is_listed=False)]


def _shaped(label: str, values: NDArray[Any], hints: Hints) -> Tensor:
    if hints.shape is not None:
        shape = hints.shape_for(values.size)
        check_size(values.dtype, shape, values.nbytes)
        return InMemory(label, values.reshape(take_shape(shape)))
    tensor = InMemory(label, values.reshape(-1) if 1 in values.shape else values)
    tensor.may_lack_unit_axes = True
    return tensor


def _starts_with_column_numbers(table: Table, values: NDArray[Any]) -> bool:
    rows, columns = values.shape
    if rows < 2 or values[0, 0]:
        return False
    _, first_line = next(table.lines())
    return cells_of(first_line, table.delimiter) == list(map(str, range(columns)))


def _with_or_without_first_row(label: str, body: str, values: NDArray[Any], hints: Hints) -> Tensor:
    """pandas writes every float with a point, so integers above those are likely its header."""
    below = values[1:]
    columns = values.shape[1]
    integers = itertools.islice(_BARE_INTEGER.finditer(body), columns + 1)
    are_floats_below = len(list(integers)) == columns
    # A lone 0 is a likely value too.
    is_header = are_floats_below and columns > 1
    if hints.shape is not None:
        if -1 not in hints.shape:
            is_header = math.prod(hints.shape) == below.size
        return _shaped(label, below if is_header else values, hints)
    with_row, without_row = _shaped(label, values, hints), _shaped(label, below, hints)
    if is_header:
        without_row.ambiguity = Ambiguity(
            other_reading=with_row, below_first_row=_shaped(label, below, hints)
        )
        return without_row
    below_first_row = without_row if columns > 1 else None
    with_row.ambiguity = Ambiguity(doubt=_FIRST_ROW_DOUBT, below_first_row=below_first_row)
    return with_row


def _may_have_decimal_commas(table: Table, body: str, values: NDArray[Any]) -> bool:
    is_pair_of_integers = values.shape[1] == 2 and values.dtype.kind != "f"
    return is_pair_of_integers and table.delimiter == "," and not re.search(r",[^\d]", body)
