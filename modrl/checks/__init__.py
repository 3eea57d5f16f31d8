"""Finding faults in a game, a config, a gate or a kind of values before a long run."""
