"""A server process: which services it runs, their health, and its listeners."""
