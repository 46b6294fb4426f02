"""Generator families, rule changes and fault plans: the hidden truth."""
