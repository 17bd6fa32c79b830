"""Explanations that need the trainer: relevance propagation, and every method side by side."""
