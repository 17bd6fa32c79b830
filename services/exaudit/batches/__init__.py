"""Spreading many notes over several processes, on this machine or on a Ray cluster."""
