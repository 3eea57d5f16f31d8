"""Filling in what a config leaves open, when an agent is first made. docs/defaults.md states the rules."""
