"""Servers that a test starts on loopback, and always ends."""

import os
import subprocess
import tempfile
from pathlib import Path

from tests.support import EXAUDIT, environment, eventually, free_port


class Process:
    def __init__(self, command, variables=None):
        self.command, self.variables = [str(word) for word in command], variables or {}
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        self.start()

    def start(self):
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=os.environ | self.variables)
        try:
            eventually(lambda: self.process.poll() is not None or self.is_ready())
            assert self.process.poll() is None, self.log
        except BaseException:
            self.kill()
            raise

    def is_ready(self):
        raise NotImplementedError

    def has_logged(self, words):
        return words.encode() in self._log.read_bytes()[self._log_start :]

    @property
    def log(self):
        return self._log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self._folder.cleanup()


class Service(Process):
    """`exaudit serve`."""

    def __init__(self, folder, *arguments, **settings):
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        super().__init__([*EXAUDIT, "serve", folder, "--port", self.port, *arguments], environment(settings))

    def is_ready(self):
        return self.has_logged("Serving")
