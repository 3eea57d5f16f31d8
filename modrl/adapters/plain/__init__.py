"""An ordinary Python game as a Gymnasium environment, with no spaces to declare."""
