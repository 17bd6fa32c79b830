"""Training and scoring on a GPU, beside the same machine's CPU."""
