"""Queues of notes for people to code, what the model made of each, and what the people decided."""
