"""Installs syclops beside each of Intel's runtimes, and checks it there."""
