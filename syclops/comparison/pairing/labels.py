"""Fields, columns and rows that have names. Two such things pair by name, never by position."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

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


def in_order_of(expected: Any, value: Any) -> object:
    """`value` with its fields, columns and rows in the order of their names in `expected`.

    Where one of the two has no names, it stays as it is. Other names raise ValueError.
    """
    if isinstance(value, np.ndarray) or isinstance(expected, np.ndarray):
        return value
    if order := _order("fields", field_names(value), field_names(expected)):
        return [in_order_of(wanted, value[at]) for wanted, at in zip(expected, order)]
    if _holds_sequences(value) and _holds_sequences(expected) and len(value) == len(expected):
        return list(map(in_order_of, expected, value))
    if order := _order("columns", column_names(value), column_names(expected)):
        value = _with_columns(value, order)
    if order := _order("rows", _row_names(value), _row_names(expected)):
        value = value.iloc[order]
    return value


def _holds_sequences(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], list | tuple)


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
