"""The ways to walk arrays. Each runs any operation, in a CPU shape and a GPU shape."""
