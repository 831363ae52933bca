"""Running the reference and the baseline so that they follow what a port computed."""
