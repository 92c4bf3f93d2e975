"""The orchestrator: what to try next, the clock, pruning, and the run folder."""
