"""The study file, its run folder, and running and resuming it."""
