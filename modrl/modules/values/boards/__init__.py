"""Board modules: many small tables that are laid out from a board alone."""
