"""syclops beside its peers: `python -m benchmarks [FAMILY ...]`."""
