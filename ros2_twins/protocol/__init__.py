"""Conditions, coupling, yoking and the evaluator (§5 of the paper)."""
