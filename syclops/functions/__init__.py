"""Correctly rounded functions."""
