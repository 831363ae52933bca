"""What a function is tried on: shapes, values and layouts."""
