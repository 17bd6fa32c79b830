"""Long measurements. Each runs as `python -m benchmarks.NAME`; `docs/benchmarks.md` and `scale.md` hold the results."""

import exaudit_trainer  # noqa: F401 - sets torch's threading before any benchmark imports it
