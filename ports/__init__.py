"""Real models, judged as users would judge them. `make ports` runs these; CI does not."""
