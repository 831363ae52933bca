"""What holds at the edges of the skeletons, whichever operation uses them."""

import numpy as np
import pytest

import syclops
from syclops.selfcheck.cases import FAMILIES
from tests.shared import LENGTHS, same


def test_casts_and_figures_at_any_length(device):
    for length in LENGTHS[1:]:
        x = np.arange(length)
        assert same(syclops.cast(x, "int32"), x.astype(np.int32))
        x[-1] = 2**32
        with pytest.raises(OverflowError, match=rf"at index {length - 1} .*\(1 value"):
            syclops.cast(x, "int32")
        result = syclops.compare(x, np.arange(length))
        assert (result.mismatches, result.max_abs_diff_index) == (1, (length - 1,))
        assert sum(result.histogram.values()) == length


@pytest.mark.parametrize("length", [2**19 - 1, 2**19, 2**20 + 1])
@pytest.mark.also_on_pocl
def test_cheap_reductions_on_both_sides_of_being_split(device, length):
    for position in (0, length // 2, length - 1):
        x = np.ones(length, np.float32)
        x[position] = -1
        assert (syclops.min(x), syclops.argmin(x), syclops.ptp(x)) == (-1, position, 2)
        assert not syclops.allclose(x, np.ones_like(x))


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "abs_diff"])
def test_only_abs_diff_works_without_spirv(monkeypatch, family):
    monkeypatch.setenv("SYCLOPS_SIMULATE", "no-spirv")
    for case in FAMILIES[family]():
        with pytest.raises(syclops.DeviceError, match="cannot load SPIR-V"):
            case.run(syclops)
