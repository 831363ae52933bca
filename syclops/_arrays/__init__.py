"""Dtypes, layouts and the intake of operands. Nothing here needs a device."""
