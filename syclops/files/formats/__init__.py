"""One table of formats, and a reader for each."""
