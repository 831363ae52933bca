"""Checked casts, and shape tensors."""
