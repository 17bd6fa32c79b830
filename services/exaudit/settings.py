"""Settings, read from `EXAUDIT_*` environment variables. `docs/settings.md` describes each."""

import difflib
import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    DirectoryPath,
    Field,
    FilePath,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, SettingsConfigDict

from exaudit.errors import InvalidInput

PREFIX = "EXAUDIT_"
_FOR_TESTS = re.compile(r"EXAUDIT_(TEST_\w+|CORPORA)")
_FROM_KUBERNETES = re.compile(r"\w+_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)")


def available_cpus(cgroup_limit: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Count the cores that this process may use.

    Numeric libraries count the host's cores, and a container then throttles their threads.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = cgroup_limit.read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):  # no cgroup, or a quota of "max"
        return cores


def _check_book(name: str) -> str:
    if name != "icd10cm" and not Path(name).is_file():
        raise PydanticCustomError("book", "It must be icd10cm, or a file that `exaudit book get` made")
    return name


def _check_qdrant_urls(text: str) -> str:
    urls = [url.strip() for url in text.split(",")]
    if not all(_is_server_url(url) for url in urls):
        raise PydanticCustomError("url", "It must be http://HOST or https://HOST, or several of those with commas")
    if len({urlsplit(url).scheme for url in urls}) > 1:
        raise PydanticCustomError("url", "Its addresses must all be http, or all be https")
    return text


def _is_server_url(url: str) -> bool:
    try:
        return bool(re.fullmatch(r"https?://[\w.\[\]:-]+/?", url) and urlsplit(url).hostname)
    except ValueError:  # brackets that hold no IPv6 address
        return False


def check_provider_url(url: str) -> str:
    """Refuse an identity provider's address at which tokens and signing keys would cross a network unencrypted."""
    if not re.fullmatch(r"(https://[\w.\[\]:-]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/[!-~]*)?", url):
        raise PydanticCustomError("url", "It must be an https:// address, or an http:// one on loopback")
    try:
        urlsplit(url).port  # noqa: B018 - reading it checks the port and any brackets
    except ValueError:
        raise PydanticCustomError("url", "Its host or port cannot be read") from None
    return url


Port = Annotated[int, Field(ge=0, le=65535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    # Every process
    device: Literal["cpu", "cuda"] = "cpu"
    threads: PositiveInt = Field(default_factory=available_cpus)
    secrets_dir: DirectoryPath | None = None
    language: Literal["en", "es", "none"] | None = None
    language_rules: DirectoryPath | None = None
    book: Annotated[str, AfterValidator(_check_book)] | None = None

    # PostgreSQL, in place of the model folder's own files
    database_url: SecretStr | None = None
    database_password: SecretStr | None = None

    # A Qdrant server, in place of the embedded index
    qdrant_url: Annotated[str, AfterValidator(_check_qdrant_urls)] | None = None
    qdrant_grpc_port: Port = 6334
    qdrant_api_key: SecretStr | None = None
    qdrant_ca: FilePath | None = None
    qdrant_alias: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")] = "exaudit"
    qdrant_timeout: PositiveInt = 30
    qdrant_shards: PositiveInt | None = None
    qdrant_replicas: PositiveInt = 1

    # The cache and jobs
    redis_url: SecretStr | None = None
    redis_password: SecretStr | None = None
    cache_seconds: NonNegativeInt = 900
    job_lease_seconds: Annotated[float, Field(ge=1, le=3600)] = 30
    data_dir: DirectoryPath | None = None

    # A service
    concurrency: PositiveInt | None = None
    queue_size: NonNegativeInt = 8
    max_streams: PositiveInt = 16
    idle_seconds: Annotated[int, Field(ge=1, le=86_400)] = 60
    drain_seconds: NonNegativeInt = 20
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    http_hosts: str = ""
    inference_address: str | None = None
    trail_dir: Path | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_client_ca: FilePath | None = None

    # Signing in
    oidc_issuer: Annotated[str, AfterValidator(check_provider_url)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_audience: str | None = None
    oidc_group_rights: str | None = None
    oidc_groups_claim: str = "groups"
    oidc_scopes: str = "openid profile email"
    oidc_ca: FilePath | None = None
    session_idle_seconds: Annotated[int, Field(ge=1, le=43_200)] = 1800

    # A client of a service
    api_key: SecretStr | None = None
    end_user: str = ""
    keepalive_seconds: Annotated[int, Field(ge=1, le=3600)] = 5
    tls_server_ca: FilePath | None = None
    tls_client_cert: FilePath | None = None
    tls_client_key: FilePath | None = None


def read_settings(**overrides: Any) -> Settings:
    """Read the settings from the environment. Any `overrides` that are not None take their place."""
    _refuse_unknown_variables()
    given = {name: value for name, value in overrides.items() if value is not None}
    try:
        settings = Settings(**given)
        if not settings.secrets_dir:
            return settings
        _refuse_unknown_secrets(settings.secrets_dir)
        # The folder of secrets is itself a setting, so it takes a second reading to use it.
        given["_secrets_dir"] = settings.secrets_dir
        return Settings(**given)
    except ValidationError as error:
        # Pydantic's own text would echo the value, which may be a secret.
        problem = error.errors()[0]
        name = PREFIX + str(problem["loc"][0]).upper()
        raise InvalidInput("BAD_SETTING", f"{name} is not valid: {problem['msg']}. Correct it or unset it.") from None


def _refuse_unknown_variables() -> None:
    """Refuse any EXAUDIT_ variable that is not a setting, since ignoring it could leave a safeguard off."""
    for variable, value in os.environ.items():
        if not (_FOR_TESTS.fullmatch(variable) or _is_from_kubernetes(variable, value)):
            _refuse_if_unknown(variable, described_as=variable)


def _refuse_unknown_secrets(folder: Path) -> None:
    for path in folder.iterdir():
        if path.name.isidentifier():  # a name such as exaudit_server.pem is not meant as a setting
            _refuse_if_unknown(path.name, described_as=f"The file {path.name} in {PREFIX}SECRETS_DIR")


def _is_from_kubernetes(variable: str, value: str) -> bool:
    """Say whether this is one of the variables that Kubernetes adds for a Service, such as one named exaudit-audit."""
    if variable.endswith("_PORT") and value.startswith(("tcp://", "udp://", "sctp://")):
        return True
    return bool(_FROM_KUBERNETES.fullmatch(variable))


def _refuse_if_unknown(name: str, described_as: str) -> None:
    known = [field.upper() for field in Settings.model_fields]
    name = name.upper()  # settings are read in any case
    ending = name.removeprefix(PREFIX)
    if not name.startswith(PREFIX) or ending in known:
        return
    meant = difflib.get_close_matches(ending, known, n=1)
    advice = f"Did you mean {PREFIX}{meant[0]}?" if meant else "Remove it; docs/settings.md lists the settings."
    raise InvalidInput("BAD_SETTING", f"{described_as} is not a setting. {advice}")
