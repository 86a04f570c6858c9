"""Small tasks, each little more than a function from an input to its answer."""
