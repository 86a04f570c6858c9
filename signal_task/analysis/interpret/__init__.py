"""How a model finds its answer: patching, probes, ablation, heads and the logit lens."""
