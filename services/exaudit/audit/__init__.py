"""Exemplar auditing: each label's four nearest precedents, and what they say about it."""
