"""Files, signals, processes, cores and memory: nothing about transformers."""
