"""The public surface as lines of text: commands, flags, settings, routes, Python names and JSON fields.

`python -m tests.promises.surface > tests/promises/released.txt` records it when a release is made.
"""

import csv
import dataclasses
import enum
import importlib
import inspect
import io
import json
import pkgutil
import subprocess
import sys
import tarfile
import tempfile
import typing
from contextlib import chdir
from pathlib import Path

import typer.main
from fastapi import APIRouter

import exaudit
import exaudit.cli
import exaudit.console
from exaudit.settings import Settings

FIXTURE = Path(__file__).parents[1] / "fixtures" / "cd42678.tar.xz"

# They run in this order on the fixture, each with --json.
JSON_COMMANDS = {
    "score": "model note.txt --top-k 3",
    "audit": "model corpus/test.jsonl --top-k 3 --bill",
    "suspects": "model corpus/train.jsonl --top 3",
    "evaluate": "model corpus",
    "explain": "model note.txt --label I10",
    "data check": "corpus",
    "model list": "model",
    "model retire": "model",
    "keys create": "model second --right score",
    "keys list": "model",
    "jobs list": "model",
    "index status": "model",
    "index add": "model added.jsonl",
    "index forget": "model --note added",
    "index calibrate": "model",
    "index selftest": "model",
    "index build": "model",
    "train": "corpus --out model --epochs 1 --fine-tune-epochs 1",
    "compare": "corpus --method linear",
}


def command_lines(command=None, path="exaudit"):
    """Each command, with its flags, their choices, and the defaults that a script may rely on."""
    command = command or typer.main.get_command(exaudit.cli.app)
    yield f"command: {path}"
    for parameter in command.params:
        flags = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-")]
        for flag in flags:
            yield f"flag: {path} {flag}"
            for choices in _classes_in(parameter.type_descriptor.annotation):
                yield from (f"flag: {path} {flag} {choice.value}" for choice in choices)
            if isinstance(parameter.default, str | int | float):
                yield f"default: {path} {flag} {json.dumps(parameter.default)}"
    for name, child in getattr(command, "commands", {}).items():
        yield from command_lines(child, f"{path} {name}")


def setting_lines():
    for name in Settings.model_fields:
        yield f"setting: EXAUDIT_{name.upper()}"


def route_lines():
    for module in pkgutil.walk_packages(exaudit.console.__path__, "exaudit.console."):
        for value in vars(importlib.import_module(module.name)).values():
            for route in value.routes if isinstance(value, APIRouter) else ():
                for method in getattr(route, "methods", ()):  # an included router is listed by its own module
                    yield f"route: {method} {route.path}"


def python_lines():
    """The names in `exaudit.__all__`, their arguments, and the fields of every class that a result holds."""
    for name in exaudit.__all__:
        yield from _python_lines(name, getattr(exaudit, name))


def _python_lines(name, value):
    yield f"python: {name}"
    if inspect.isfunction(value):
        yield from _argument_lines(name, value)
    elif issubclass(value, enum.Enum):
        for member in value:
            yield f"python: {name}.{member.name} = {member.value}"
    elif dataclasses.is_dataclass(value):
        for field, kind in typing.get_type_hints(value).items():
            yield f"python: {name}.{field}"
            for held in _classes_in(kind):
                yield from _python_lines(held.__name__, held)
    else:
        for method, function in inspect.getmembers(value, inspect.isfunction):
            if not method.startswith("_"):
                yield from _python_lines(f"{name}.{method}", function)


def _argument_lines(name, function):
    for position, argument in enumerate(inspect.signature(function).parameters.values()):
        if argument.kind == argument.VAR_KEYWORD:
            (options,) = typing.get_args(argument.annotation)
            for option in options.__annotations__:
                yield f"python: {name}({option}=)"
        else:
            yield f"python: {name}({argument.name}=)"
            if argument.kind == argument.POSITIONAL_OR_KEYWORD:
                yield f"python: {name}({argument.name} at {position})"


def _classes_in(kind):
    if dataclasses.is_dataclass(kind) or isinstance(kind, enum.EnumType):
        yield kind
    for argument in typing.get_args(kind):
        yield from _classes_in(argument)


def declared_lines():
    """What can be listed without running a command."""
    return {*command_lines(), *setting_lines(), *route_lines(), *python_lines()}


def printed_lines(run):
    """The JSON fields and CSV columns that the commands print. `run` gives a command's standard output."""
    lines = set()
    with tempfile.TemporaryDirectory() as work, chdir(work):
        with tarfile.open(FIXTURE) as archive:
            archive.extractall(filter="data")
        for command in ("score", "audit"):
            table = run(command, "model", "note.txt", "--format", "csv").lstrip("\ufeff")
            columns = next(csv.reader(io.StringIO(table)))
            lines |= {f"csv: {command} {position} {column}" for position, column in enumerate(columns)}
        for command, arguments in JSON_COMMANDS.items():
            for line in run(*command.split(), *arguments.split(), "--json").splitlines():
                lines |= {f"json: {command} {path}" for path in _field_paths(json.loads(line))}
    return lines


def _field_paths(value, path=""):
    if isinstance(value, dict):
        for name, field in value.items():
            yield f"{path}.{name}"
            yield from _field_paths(field, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from _field_paths(item, f"{path}[]")


def _run_in_a_process(*arguments):
    command = [sys.executable, "-m", "exaudit", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


if __name__ == "__main__":
    print("\n".join(sorted(declared_lines() | printed_lines(_run_in_a_process))))
