"""Runs the next job, and fails at its Nth write: by dying on the spot, or with a full disk."""

import errno
import gc
import itertools
import os
import shutil
import signal
import threading
from pathlib import Path

from exaudit.admin.jobs.queue import Queue
from exaudit.admin.jobs.tasks import change_release
from exaudit.admin.jobs.worker import Worker
from exaudit.admin.service import Admin
from exaudit.engine import Engine
from exaudit.index.qdrant.edge import EdgeStore
from exaudit.release.folder import ModelFolder
from exaudit.storage import sqlite

WRITES = [
    (Path, "replace"),
    (sqlite.SqliteDatabase, "writing"),
    (EdgeStore, "create"),
    (EdgeStore, "delete"),
    (EdgeStore, "flush"),
    (shutil, "rmtree"),
    (Queue, "end_lease"),
]
NEVER_FAILED = 7


def fail_at_write(folder, settings, number, how):
    """Run in a process of its own, which exits with NEVER_FAILED if the job has fewer writes than `number`."""
    gc.disable()  # a collection would make this fork copy all of its parent's memory
    writes = itertools.count(1)
    failed = False

    def failing(write):
        def maybe_fail(*arguments, **options):
            nonlocal failed
            if threading.current_thread() is threading.main_thread() and next(writes) == number:
                if how == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                failed = True
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return write(*arguments, **options)

        return maybe_fail

    for owner, name in WRITES:
        setattr(owner, name, failing(getattr(owner, name)))
    engine = Engine(ModelFolder(folder), settings)
    try:
        Worker(engine, Admin(engine).queue, build=change_release).run_next()
    except OSError:
        assert failed
    os._exit(0 if failed else NEVER_FAILED)
