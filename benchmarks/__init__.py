"""Measurements behind the docs. Run from the top of the repository, through `make`."""
