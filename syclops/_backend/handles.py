"""Names for dpctl's objects in our signatures. dpctl ships no types, and is slow to import."""

from typing import Any, TypeAlias

SyclContext: TypeAlias = Any
SyclDevice: TypeAlias = Any
SyclEvent: TypeAlias = Any
SyclKernel: TypeAlias = Any
SyclProgram: TypeAlias = Any
SyclQueue: TypeAlias = Any
UsmMemory: TypeAlias = Any
DpnpArray: TypeAlias = Any
