"""Exact sums, and the statistics that follow from them."""
