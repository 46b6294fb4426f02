"""Learners, the policies that choose commands, and the shared diagnoser."""
