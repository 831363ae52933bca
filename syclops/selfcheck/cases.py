"""The calls that certify a device. Together they reach every kernel file."""

from collections.abc import Callable, Iterator

from syclops.selfcheck.agreement import Case
from syclops.selfcheck.samples import edge_values, random_bits


def abs_diff() -> Iterator[Case]:
    same = ("uint8", "int32", "int64", "float16", "float32", "float64")
    mixed = [("int8", "uint8"), ("int64", "float64"), ("bfloat16", "float8_e4m3fn")]
    for first, second in [*zip(same, same), *mixed]:
        yield Case("abs_diff", edge_values(first)[:, None], edge_values(second))
    yield Case("abs_diff", edge_values("uint64")[:, None], edge_values("int64"))
    x, y = random_bits("int32", (67, 131)), random_bits("int32", (131, 67), seed=1)
    yield Case("abs_diff", x.ravel()[3:], y.ravel()[:-3])
    yield Case("abs_diff", x[::-1], y.T)
    yield Case("abs_diff", x, y.T, dtype="int32", overflow="saturate")


FAMILIES: dict[str, Callable[[], Iterator[Case]]] = {"abs_diff": abs_diff}
