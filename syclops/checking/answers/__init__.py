"""What a function should give, and how far from that it may be."""
