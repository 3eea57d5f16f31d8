"""A run: its folder and formats, and training, opening and scoring its agent."""
