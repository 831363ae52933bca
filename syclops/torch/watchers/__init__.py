"""Each kind of port has a watcher, which records what it computes and changes nothing."""
