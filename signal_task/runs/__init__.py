"""Run folders, what a resume may change, and older checkpoints."""
