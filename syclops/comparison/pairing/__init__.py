"""Finding what to compare with what, and accounting for everything else in the inputs."""
