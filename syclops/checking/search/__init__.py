"""Calling a function, judging what it does, and making a failing input small."""
