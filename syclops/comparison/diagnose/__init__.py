"""Looking into a failure: which kind of bug it is, and where the errors lie."""
