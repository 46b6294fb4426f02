"""The experiment of "Perspective Latents as an Architectural Condition for Causal Emergence"."""
