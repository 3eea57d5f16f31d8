"""What holds a module's Q-values: one interface, and a folder for each kind."""
