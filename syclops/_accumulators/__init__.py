"""The accumulators that operations share. accumulate.cl, among the skeletons, has their verbs."""
