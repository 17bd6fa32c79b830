"""`exaudit compare`: several methods on one split. The rivals are measured, and never served."""
