"""How a server process is started."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    ALL = "all"
    INFERENCE = "inference"
    AUDIT = "audit"
    WORKER = "worker"
    CONSOLE = "console"


@dataclass(frozen=True)
class Listen:
    host: str = "127.0.0.1"
    port: int = 0
    metrics_port: int | None = None
    allow_unauthenticated: bool = False
    http_ports: tuple[int, ...] = ()
    """The console takes the first that is free. With none, there is no console."""

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"
