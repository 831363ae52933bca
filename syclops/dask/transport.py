"""Lets chunks of float8_e5m2 travel in a cluster, and be spilled to disk.

Dask sends the name of a float dtype as NumPy's type string. ml_dtypes calls this one "<f1", which
NumPy cannot read back. Such chunks go as pickles instead, and all others as they always do.
"""

import importlib.util
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import FLOAT8_E5M2


class _Traveller:
    """Unpickling this imports our module, so a worker that gets the chunk can also pass it on."""

    def __init__(self, chunk: NDArray[Any]):
        self._chunk = chunk

    def __reduce__(self) -> tuple[object, ...]:
        return _from_bits, (self._chunk.view(np.uint8),)


def _from_bits(bits: NDArray[np.uint8]) -> NDArray[Any]:
    return bits.view(FLOAT8_E5M2.numpy)


def register() -> None:
    if importlib.util.find_spec("distributed") is None:
        return  # Dask's own schedulers pickle everything
    from distributed.protocol.numpy import serialize_numpy_ndarray
    from distributed.protocol.serialize import dask_serialize

    def serialize(chunk: NDArray[Any], context: object = None) -> object:
        if chunk.dtype.str == "<f1":
            # The header with which Dask itself sends arrays of objects.
            return {"pickle": True}, [pickle.dumps(_Traveller(chunk))]
        return serialize_numpy_ndarray(chunk, context)

    dask_serialize.register(np.ndarray, serialize)
