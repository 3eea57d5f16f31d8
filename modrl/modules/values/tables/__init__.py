"""Q-values in tables, with a row for each combination of its features' bins."""
