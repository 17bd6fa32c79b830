"""A Ray cluster that neither listens nor calls beyond loopback. It finds its own processes through Linux's /proc."""

import json
import os
import secrets
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support import eventually
from tests.support.processes import Process

# `ray start` adds no second node while Ray is kept to loopback. Ray's own class for tests does.
_START = """
import json, signal, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
options = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
nodes = [cluster.add_node(num_cpus=1, **options) for _ in range(int(sys.argv[1]))]
raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
print("Cluster:", json.dumps([cluster.address, raylets]), "is ready", flush=True)
signal.pause()
"""


class RayCluster(Process):
    """Each node has one CPU. A command needs `variables` to join it. The nodes also get the `node_variables`."""

    def __init__(self, nodes, node_variables=None):
        # The paths of Ray's sockets must be short, which those of pytest's folders are not.
        self._home = tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
        self.home = Path(self._home.name)
        # Without this file, the head asks the clouds' metadata addresses where it is running.
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        joining = {
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "RAY_TMPDIR": str(self.home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "off",  # or the head would report that its reporting is off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray to loopback
            "RAY_worker_niceness": "0",  # or its workers would starve on a busy machine
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        super().__init__([sys.executable, "-c", _START, nodes], joining | (node_variables or {}))
        self.variables = joining
        self.address, self._raylets = json.loads(self.log.partition("Cluster:")[2].partition("is ready")[0])

    def is_ready(self):
        return self.has_logged("is ready")

    def busy_workers(self):
        """Return the processes that are running one of our tasks now, each with the number of its node."""
        return {
            pid: node
            for node, raylet in enumerate(self._raylets)
            for pid in _descendants(raylet)
            if _title(pid).startswith("ray::MapBatches")
        }

    def kill_node(self, node):
        _kill([self._raylets[node], *_descendants(self._raylets[node])])

    def ray_logs(self):
        files = [path for path in (self.home / "ray/session_latest/logs").rglob("*") if path.is_file()]
        return self.log + "".join(path.read_text(errors="replace") for path in files)

    def kill(self):
        if self.process.poll() is None:
            _kill(_descendants(self.process.pid))
        super().kill()
        self._home.cleanup()


def _kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(map(_title, pids)))


def _descendants(pid):
    children = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):  # a thread may end meanwhile
                children += map(int, (thread / "children").read_text().split())
    return children + [descendant for child in children for descendant in _descendants(child)]


def _title(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
    except OSError:
        return ""
