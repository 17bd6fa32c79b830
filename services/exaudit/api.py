"""The Python API: one interface to a model folder and to a running service."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from datetime import date
from numbers import Integral
from pathlib import Path
from pickle import PicklingError
from typing import Any, Generic, Literal, Protocol, Self, TypedDict, TypeVar, Unpack

from exaudit.errors import ExauditError, InvalidInput, WrongState
from exaudit.messages import AuditRequest, Bill, Result, ScoreRequest

_Request = TypeVar("_Request", bound=ScoreRequest)
Content = str | bytes | Mapping[str, Any]
"""A note's text; a document's bytes; an encounter's texts by document id; or a FHIR resource, as parsed JSON."""
_NOTE_IDS = ("note_id", "patient_id", "encounter_id")


class Backend(Protocol):
    def score(self, request: ScoreRequest) -> Result: ...

    def audit(self, request: AuditRequest) -> Result: ...

    def close(self) -> None: ...


class ScoreOptions(TypedDict, total=False):
    """The fields of `exaudit.v1.ScoreRequest` and of its note."""

    note_id: str
    patient_id: str
    encounter_id: str
    service_date: str | date
    content_type: str
    top_k: int
    logit_offset: float
    labels: Iterable[str]
    offset_unit: Literal["code_point", "utf16"]
    include_exemplars: bool
    model_version: str


class AuditOptions(ScoreOptions, total=False):
    rule: Literal["model", "exa", "only_db", "exadr", "exadr_t"]
    min_weight: float
    exact: bool
    target_precision: float
    bill: Iterable[str] | Mapping[str, Any]
    """The billed codes, or the fields of `exaudit.v1.Bill`."""


class Model:
    """A model that `load` or `connect` has opened. Threads may share it. Failures raise `ExauditError`.

    It can be pickled. The copy opens when it is first used, with the secrets of the process that uses it.
    """

    def __init__(self, backend: Backend, portable: Callable[[], Backend] | None = None) -> None:
        """`portable` gives what is pickled in the place of a backend that cannot be."""
        self._backend: Backend | None = backend
        self._portable = portable

    def score(self, text: Content, **options: Unpack[ScoreOptions]) -> Result:
        """Return the note's codes, best first, each with the words behind it."""
        return self._open().score(_request(ScoreRequest, text, dict(options), ScoreOptions))

    def audit(self, text: Content, **options: Unpack[AuditOptions]) -> Result:
        """Score the note, and give each code a verdict and the nearest precedent of each status."""
        return self._open().audit(_request(AuditRequest, text, dict(options), AuditOptions))

    def score_many(
        self, notes: Iterable[Content | tuple[Content, ScoreOptions]], **options: Unpack[ScoreOptions]
    ) -> Iterator[Result | ExauditError]:
        """Score each note when its result is asked for. A bad note has its error in the place of a result.

        A note may be paired with options of its own, such as its ids, which override the shared `options`.
        """
        return _Many(ScoreRequest, ScoreOptions, options).answer(notes, lambda request: self._open().score(request))

    def audit_many(
        self, notes: Iterable[Content | tuple[Content, AuditOptions]], **options: Unpack[AuditOptions]
    ) -> Iterator[Result | ExauditError]:
        """Audit each note, in the way that `score_many` scores them."""
        return _Many(AuditRequest, AuditOptions, options).answer(notes, lambda request: self._open().audit(request))

    def close(self) -> None:
        """Let go of the embedded index or the connection."""
        if self._backend:
            self._backend.close()
        self._backend = None

    def _open(self) -> Backend:
        if not self._backend:
            raise WrongState("CLOSED", "The model is closed; load or connect again.")
        return self._backend

    def __reduce__(self) -> tuple[Any, ...]:
        backend = self._open()
        return Model, (self._portable() if self._portable else backend,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


# The heavy imports wait inside the functions, so that `import exaudit` and `exaudit --help` answer at once.


def load(folder: str | os.PathLike[str], *, device: Literal["cpu", "cuda"] | None = None) -> Model:
    """Run a model folder's release in this process."""
    from exaudit.batches.portable import FolderLocation, PortableModel
    from exaudit.engine import Engine
    from exaudit.release.folder import ModelFolder
    from exaudit.settings import read_settings

    settings = read_settings(device=device)
    engine = Engine(ModelFolder.existing(Path(folder), settings), settings)
    engine.models.get()
    return Model(engine, lambda: PortableModel(FolderLocation.of(engine)))


def connect(address: str, *, api_key: str | None = None, end_user: str | None = None, timeout: float = 60) -> Model:
    """Call `exaudit serve` at HOST:PORT, for at most `timeout` seconds a note, trying again while it is full.

    `end_user` names the person in the access trail. The key and TLS default to the EXAUDIT_* settings.
    """
    from exaudit.rpc.client import Client
    from exaudit.rpc.connection import Connection
    from exaudit.settings import read_settings

    settings = read_settings(api_key=api_key, end_user=end_user)

    def portable() -> Backend:
        from exaudit.batches.portable import PortableModel, ServiceLocation

        if api_key:
            raise PicklingError(
                "A pickle never holds a key; leave out api_key, and set EXAUDIT_API_KEY in each process."
            )
        return PortableModel(ServiceLocation(address, settings.end_user, timeout))

    return Model(Client(Connection(address, settings, timeout)), portable)


class _Many(Generic[_Request]):
    """The options that a batch's notes share. A fault in them is raised at once, since it is no note's own."""

    def __init__(self, kind: type[_Request], allowed: type, options: Mapping[str, Any]) -> None:
        from exaudit.notes.requests import check_request

        self._kind = kind
        self._allowed = allowed
        # Codes may come as an iterator, which the first note would use up.
        self._options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
        check_request(_request(kind, "", self._options | {"content_type": ""}, allowed))

    def answer(self, notes: Iterable[Any], call: Callable[[_Request], Result]) -> Iterator[Result | ExauditError]:
        if isinstance(notes, str | bytes | Mapping):
            raise TypeError(f"notes must be an iterable of notes, such as a list, not {type(notes).__name__}")
        return (self._answer_one(note, call) for note in notes)

    def _answer_one(self, note: Any, call: Callable[[_Request], Result]) -> Result | ExauditError:
        is_paired = isinstance(note, tuple) and len(note) == 2 and isinstance(note[1], Mapping)
        content, own_options = note if is_paired else (note, {})
        if not isinstance(content, str | bytes | Mapping):  # such as a table's empty cell
            kind = type(content).__name__
            return InvalidInput("INVALID_TEXT", f"A note must be a str, bytes or a mapping, not {kind}.")
        try:
            return call(_request(self._kind, content, self._options | dict(own_options), self._allowed))
        except InvalidInput as error:
            if error.reason == "UNKNOWN_LABEL" and "labels" not in own_options:
                raise
            return InvalidInput(error.reason, error.message)  # without the traceback, which would keep the note alive


def _request(kind: type[_Request], text: Content, options: dict[str, Any], allowed: type) -> _Request:
    """Check a caller's keyword arguments, and make a request of them."""
    from pydantic import ValidationError

    from exaudit.messages.validation import adapter_for
    from exaudit.notes.dates import given_date

    if unknown := options.keys() - allowed.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options = {name: value for name, value in options.items() if value is not None}
    for name in ("labels", "bill"):
        if name in options and (isinstance(options[name], str) or not isinstance(options[name], Iterable)):
            raise InvalidInput("BAD_OPTION", f'{name} must be a list of codes, such as ["I10"].')
    if "bill" in options:
        options["bill"] = _bill(options["bill"])
    ids = {name: _id(options.pop(name)) for name in _NOTE_IDS if name in options}
    note = _content(text, options.pop("content_type", "")) | ids
    if service_date := options.pop("service_date", None):
        note["service_date"] = given_date(service_date, "service_date")
    try:
        return adapter_for(kind).validate_python({"note": note, **options})
    except ValidationError as error:
        problem = error.errors()[0]
        name = [part for part in problem["loc"] if isinstance(part, str)][-1]
        raise InvalidInput("BAD_OPTION", f"{name} is not valid: {problem['msg']}.") from None


def _id(value: object) -> object:
    """A table often holds its ids as whole numbers."""
    return str(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _bill(bill: Iterable[str] | Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a bill. A mapping that names none of them is a collection of codes, as any other is."""
    from exaudit.notes.dates import given_date

    names = {field.name for field in fields(Bill)}
    if not isinstance(bill, Mapping) or names.isdisjoint(bill):
        return {"labels": list(bill) if isinstance(bill, Mapping) else bill}
    if unknown := bill.keys() - names:
        raise InvalidInput("BAD_OPTION", f"A bill has no field {min(unknown)!r}; use {', '.join(sorted(names))}.")
    given = dict(bill)
    for name in ("admission_date", "discharge_date"):
        if given.get(name):
            given[name] = given_date(given[name], name)
    for name, key, value in (("present_on_admission", "label", "flag"), ("columns", "name", "value")):
        if isinstance(given.get(name), Mapping):
            given[name] = [{key: first, value: second} for first, second in given[name].items()]
    return given


def _content(text: Content, content_type: str) -> dict[str, Any]:
    """Return the field of a note that holds this kind of content."""
    if isinstance(text, bytes):
        return {"attachment": {"data": text, "content_type": content_type}}
    if content_type:
        raise InvalidInput("BAD_OPTION", "content_type describes a document's bytes; give the note as bytes.")
    if isinstance(text, str):
        return {"text": text}
    if not isinstance(text, Mapping):
        raise TypeError(f"a note must be a str, bytes or a mapping, not {type(text).__name__}")
    if "resourceType" in text:
        try:
            return {"fhir": json.dumps(dict(text))}
        except (TypeError, ValueError):
            raise InvalidInput("BAD_FHIR", "The resource holds a value that JSON cannot; give parsed JSON.") from None
    return {"documents": [{"document_id": name, "text": part} for name, part in text.items()]}
