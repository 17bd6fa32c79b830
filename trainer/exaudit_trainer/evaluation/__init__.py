"""`exaudit evaluate`: the exported model and its index, on notes with known codes."""
