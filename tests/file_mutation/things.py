"""Random things to save, and spoiling one of them."""

import numpy as np

WORDS = ["cat", "dog", "relu", "Ünïcode", "two words"]


class Random:
    def __init__(self, seed):
        self.numpy = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.numpy.integers(len(choices))]

    def flag(self):
        return self.pick(False, True)

    def shape(self, *ranks):
        return tuple(self.pick(1, 2, 3, 4, 7) for _ in range(self.pick(*ranks or (0, 1, 2, 3))))

    def array(self, *dtypes, shape=None):
        dtype = np.dtype(self.pick(*dtypes or ("f4", "f4", "f8", "f2", "i8", "i1", "u1", "?")))
        values = self.numpy.uniform(1, 7, self.shape() if shape is None else shape)
        if dtype.kind == "b":
            return np.array(values > 2)
        signs = 1 if dtype.kind == "u" else self.numpy.choice([-1, 1], np.shape(values))
        return np.array(values * signs).astype(dtype)

    def arrays(self, *dtypes):
        names = "w", "layers.0.bias", "vocab_logits", "softmax_log", "config_out"
        return {name: self.array(*dtypes) for name in names[: self.pick(2, 3, 5)]}

    def laid_out(self, array, orders="<>"):
        """The same values in another order in memory, and perhaps another byte order."""
        dtype = array.dtype.newbyteorder(self.pick(*orders))
        return np.array(array, dtype, order=self.pick("C", "F"))

    def split(self, things, count):
        """Into so many dicts, of which none is empty."""
        names = list(self.numpy.permutation(list(things)))
        return [{str(name): things[name] for name in names[at::count]} for at in range(count)]


def spoiled(value, random):
    if isinstance(value, np.ndarray):
        changed = value.copy()
        index = tuple(random.numpy.integers(extent) for extent in value.shape)
        if value.dtype.kind == "U":
            changed[index] = "?"
        else:
            changed[index] = 0 if value[index] else 1
        return changed
    if isinstance(value, list):
        at = random.numpy.integers(len(value))
        shorter = value[:at] + value[at + 1 :]
        return random.pick(
            [*value[:at], spoiled(value[at], random), *value[at + 1 :]], shorter or value * 2
        )
    if isinstance(value, str | bytes):
        return value + value[:1]
    return value + 1 if isinstance(value, int) else value * 1.001


def only(things, prefix):
    return {name.removeprefix(prefix): x for name, x in things.items() if name.startswith(prefix)}


def arrays_in(things):
    return {name: x for name, x in things.items() if isinstance(x, np.ndarray)}
