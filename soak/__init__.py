"""Long, seeded stress tests. `make soak` runs them; CI does not."""
