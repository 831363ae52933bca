"""Fields, columns and rows that have names. Two such things pair by name, never by position."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from syclops._arrays.axes import MAX_AXES
from syclops._arrays.operands import is_instance


def field_names(value: object) -> Sequence[str] | None:
    """Those of a named tuple, which may be one of torch's results."""
    if not isinstance(value, tuple):
        return None
    if hasattr(value, "n_sequence_fields"):
        return getattr(value, "__match_args__", None)
    return getattr(value, "_fields", None)


def column_names(value: Any) -> list[Hashable] | None:
    """Those of a table of pandas, Polars or Arrow, or of a structured array."""
    if isinstance(value, np.ndarray):
        return list(value.dtype.names) if value.dtype.names else None
    if is_instance(value, "pandas", "DataFrame") or is_instance(value, "polars", "DataFrame"):
        return list(value.columns)
    if is_instance(value, "pyarrow", "Table") or is_instance(value, "pyarrow", "RecordBatch"):
        return list(value.column_names)
    return None


def is_column_of_text(value: Any) -> bool:
    """Whether it is a table's column of strings, labels or times."""
    if not (hasattr(type(value), "to_list") or hasattr(type(value), "to_pylist")):
        return False
    array = np.asarray(value)
    has_strings = array.dtype == object and any(isinstance(item, str) for item in array.flat)
    return array.ndim == 1 and (has_strings or array.dtype.kind in "UMm")


def in_order_of(expected: Any, value: Any) -> object:
    """`value` with its fields, columns and rows in the order of their names in `expected`.

    Where one of the two has no names, it stays as it is. Other names raise ValueError.
    """
    if isinstance(value, np.ndarray) or isinstance(expected, np.ndarray):
        return value
    if fields := field_names(value):
        order = _order("fields", fields, field_names(expected) or _row_names(expected))
        return [value[at] for at in order] if order else value
    if _holds_named_tuples(value) and _holds_named_tuples(expected) and len(value) == len(expected):
        return list(map(in_order_of, expected, value))
    if order := _order("columns", column_names(value), column_names(expected)):
        value = _with_columns(value, order)
    if order := _order("rows", _row_names(value), _row_names(expected) or field_names(expected)):
        value = value.iloc[order]
    return value


def _holds_named_tuples(rows: Any) -> bool:
    """Whether it is a list of them, or a list of such lists."""
    for _ in range(MAX_AXES):
        if not (isinstance(rows, list | tuple) and rows and isinstance(rows[0], list | tuple)):
            return False
        if any(hasattr(kind, "_fields") for kind in set(map(type, rows))):
            return True
        rows = rows[0]
    return False


def _with_columns(table: Any, order: list[int]) -> object:
    if is_instance(table, "pandas", "DataFrame"):
        return table.iloc[:, order]
    return table[:, order] if is_instance(table, "polars", "DataFrame") else table.select(order)


def _row_names(value: Any) -> list[Hashable] | None:
    """An index of integers only numbers the rows, and is often left over from a selection."""
    has_index = is_instance(value, "pandas", "DataFrame") or is_instance(value, "pandas", "Series")
    return list(value.index) if has_index and value.index.dtype.kind not in "iu" else None


def _order(
    things: str, own: Sequence[Hashable] | None, wanted: Sequence[Hashable] | None
) -> list[int] | None:
    """Where each wanted name stands among the own. None if nothing is to be moved."""
    if own is None or wanted is None or list(own) == list(wanted):
        return None
    places = {name: at for at, name in enumerate(own)}
    wanted_names = set(wanted)
    unpaired = [name for name in wanted if name not in places]
    unpaired += [name for name in own if name not in wanted_names]
    if unpaired:
        raise ValueError(
            f"{things} pair by name, and only one side has {unpaired[0]!r:.200}; "
            "to pair them by position, pass plain arrays"
        )
    if not len(own) == len(wanted) == len(places):
        raise ValueError(f"{things} pair by name, but some names stand twice, in another order")
    return [places[name] for name in wanted]
