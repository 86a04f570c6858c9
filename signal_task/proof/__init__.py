"""A model on bags of letters, and bounds that cover every length."""
