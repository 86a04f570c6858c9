"""The argument for counting: a model on bags of letters, and bounds on its gates."""
