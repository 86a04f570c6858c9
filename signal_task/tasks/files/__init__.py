"""A task whose prompts and answers come from a data file."""
