"""One module a command. Each checks its input first and imports torch only then."""
