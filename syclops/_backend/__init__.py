"""All that touches dpctl: devices, building kernels and caching them, memory and launches.

The rest of syclops sees a `Device`, its `Kernel`s, and `View`s of its memory. dpctl and dpnp are
imported inside functions: loading the SYCL runtime is slow, and `syclops --help` does not need it.
"""
