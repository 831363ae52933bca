"""Devices, the kernel compiler and the skeletons.

dpctl and dpnp are imported inside functions: loading the SYCL runtime is slow, and neither
`import syclops` nor `syclops --help` needs it.
"""
