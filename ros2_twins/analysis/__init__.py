"""Endpoints, estimands and inference. Runs no learner and no physics."""
