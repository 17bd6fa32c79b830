"""A trained model at work, without torch: tokens, token scores, evidence and exemplar vectors."""
