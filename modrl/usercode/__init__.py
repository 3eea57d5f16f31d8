"""Users' own Python files: finding and loading them, and reporting their faults by line."""
