"""Reruns the sweeps behind the docs, and rewrites their tables and figures."""
