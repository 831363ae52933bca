"""Checking a device against `host_ref`. The tests and the GPU replay use the same cases."""
