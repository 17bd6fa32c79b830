"""Who may do what, and who saw which precedent."""
