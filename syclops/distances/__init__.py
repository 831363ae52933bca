"""Norms of differences, with no array of them."""
