"""A run on disk: its folder, its header, older formats, and whether it still fits its game."""
