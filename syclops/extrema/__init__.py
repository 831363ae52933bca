"""Minima and maxima."""
