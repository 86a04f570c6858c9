"""Pictures. Each file draws one kind of result."""
