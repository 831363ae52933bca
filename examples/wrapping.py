"""abs(a - b) wraps. syclops.abs_diff does not."""

import dpnp
import numpy as np

import host_ref
import syclops

print("device:", syclops.get_queue().sycl_device.name.strip())
for dtype, a, b in [("uint8", 3, 250), ("int32", 2**31 - 1, -(2**31)), ("int32", -(2**31), 0)]:
    x, y = np.array([a], dtype), np.array([b], dtype)
    on_device = syclops.asarray(x), syclops.asarray(y)

    wrapped = dpnp.abs(on_device[0] - on_device[1]).asnumpy()
    exact = syclops.abs_diff(*on_device).asnumpy()

    assert np.array_equal(exact, host_ref.abs_diff(x, y))
    print(f"{dtype} {a} and {b}")
    print(f"  dpnp.abs(a - b)   {wrapped[0]}")
    print(f"  syclops.abs_diff  {exact[0]} ({exact.dtype}), as host_ref confirms")
