"""Reruns the sweeps of docs/findings.md, and rewrites its tables and figures."""
