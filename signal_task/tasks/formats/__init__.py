"""Readers, each from one kind of file to a machine's table."""
