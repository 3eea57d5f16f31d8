"""A config: which game, which learner, and how the learner is set."""
