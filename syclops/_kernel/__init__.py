"""Declaring a kernel in Python, and generating the C that follows from that."""
