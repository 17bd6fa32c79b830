"""Heavy modules are imported only when they are needed."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import exaudit.cli", ["numpy", "grpc", "pydantic"]),
        ("import exaudit.serving.server", ["scipy.optimize", "scipy.spatial"]),
        ("import exaudit; exaudit.load(sys.argv[1]).audit('HTN')", ["torch", "exaudit_trainer", "qdrant_client"]),
    ],
)
def test_nothing_heavy_is_imported_before_it_is_needed(folder, code, absent):
    script = f"import sys; {code}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, check=True).stdout
    assert not set(absent) & set(loaded.split())
