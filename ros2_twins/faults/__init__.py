"""Fault forms, and the injector that applies them to each kind of message."""
