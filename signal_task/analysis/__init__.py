"""A model and a task in, numbers out."""
