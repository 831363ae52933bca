"""Finding the input on which a function is wrong."""
