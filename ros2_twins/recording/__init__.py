"""How the trials of a run lie in a bag. docs/runs.md lists the topics."""
