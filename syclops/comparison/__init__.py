"""Comparing arrays exactly, and explaining a failure."""
