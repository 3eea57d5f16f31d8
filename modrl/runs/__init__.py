"""Work on any agent: training it, opening and resuming its run, and scoring it."""
