"""Bytes, archives, and tensors that are read from them a box at a time."""
