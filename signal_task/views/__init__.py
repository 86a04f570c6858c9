"""Numbers in; text, pictures and pages out. Nothing here runs a model."""
