"""Running the comparing kernels, and reading what they found."""
