"""Many runs: planning them, running them, and adding up what they gave."""
