"""When a comparison passes: tolerances, options, the table of figures and the list of rules."""
