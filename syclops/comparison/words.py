"""Names and numbers as they stand in messages."""

from syclops._arrays.rounding import Number


def printable(text: str) -> str:
    """Escape line breaks and terminal control codes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def brief(value: Number | None, digits: int = 6, apart_from: Number = 1) -> str:
    """A number in few digits, or in more if it would look like `apart_from`.

    A failing cosine of 0.9999999 must not be shown as 1.
    """
    if value is None:
        return "-"
    if isinstance(value, int):
        return str(value)
    while value != apart_from and digits < 17 and float(f"{value:.{digits}g}") == apart_from:
        digits += 2
    return f"{value:.{digits}g}"
