"""Functions as users write them, right and wrong, for `check` to tell apart."""
