"""From two paths to a ledger: folders, names, architectures and settings."""
