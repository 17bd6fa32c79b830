"""Training, export and evaluation. Reached through the `exaudit` command; nothing here is public API."""

import os

# Between torch's many small parallel steps its threads spin for milliseconds by default. If anything else wants a
# core, each step then waits for a thread that is not running, and training takes many times as long.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
