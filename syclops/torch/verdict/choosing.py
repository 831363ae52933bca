"""What `only` and `ignore` mean among modules."""

import fnmatch
from collections.abc import Collection, Iterable

from syclops.comparison.pairing.names import Names
from syclops.torch.recording import containers_of
from syclops.typing import Patterns

OUTPUT = "output"  # patterns name a part of the model's output as "output.logits"


class Chosen:
    """A pattern that matches a module also matches all within it, unless that is the model."""

    def __init__(
        self, modules: Collection[str], others: Iterable[str], only: Patterns, ignore: Patterns
    ):
        """`others` are names that only the port has."""
        names = Names((name, (name,)) for name in dict.fromkeys([*modules, *others]))
        self._output_patterns = []
        self._ignored: set[str] = set()
        for pattern in [ignore] if isinstance(ignore, str) else ignore:
            try:
                self._ignored |= names.matching(pattern)
            except ValueError:
                if not pattern.startswith(f"{OUTPUT}."):
                    raise
                self._output_patterns.append(pattern)
        self._wanted = names.matching(only)
        self.modules = {name for name in modules if self.has(name)}
        if not self.modules:
            raise ValueError("only and ignore leave no modules to compare")

    def has(self, module: str) -> bool:
        lineage = set(containers_of(module)) - {""} or {""}
        is_wanted = not self._wanted or bool(lineage & self._wanted)
        return is_wanted and not lineage & self._ignored

    def ignores(self, name: str) -> bool:
        return bool(set(containers_of(name)) - {""} & self._ignored)

    def ignores_output(self, path: str) -> bool:
        names = list(containers_of(f"{OUTPUT}.{path}"))
        return any(fnmatch.filter(names, pattern) for pattern in self._output_patterns)
