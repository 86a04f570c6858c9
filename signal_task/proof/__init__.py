"""From a model to a verdict about every length."""
