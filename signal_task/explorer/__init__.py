"""The page to play with: its questions to the models, and its server."""
