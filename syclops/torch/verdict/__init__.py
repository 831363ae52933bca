"""From the values of a replay to a report that names the faulty module."""
