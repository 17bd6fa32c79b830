"""Training on a generated corpus of the size of MIMIC-III, from the notes to a served index."""
