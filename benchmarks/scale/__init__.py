"""The paper's two sizes: scoring, audit, indexing and training, each beside the plain way of doing it."""
