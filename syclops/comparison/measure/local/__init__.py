"""Local errors: each element's error over the sizes around it. docs/baselines.md defines them."""
