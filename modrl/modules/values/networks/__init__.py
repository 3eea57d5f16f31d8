"""Small networks as a kind of values. docs/networks.md describes the method."""
