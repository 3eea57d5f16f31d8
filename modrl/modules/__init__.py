"""Q-learning modules behind a gate."""
