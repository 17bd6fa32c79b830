"""Codes that are no longer to be suggested. The list belongs to the folder, so it outlives its models."""

from collections.abc import Collection

from exaudit.index.folder import ModelFolder
from exaudit.notes.note import plain_code
from exaudit.storage import Record


class _RetiredFile(Record):
    fix = "delete it, and run `exaudit model retire` again"

    codes: tuple[str, ...]


def retired_codes(folder: ModelFolder) -> frozenset[str]:
    return frozenset(_RetiredFile.read(folder.retired_file).codes if folder.retired_file.exists() else ())


def change_retired(folder: ModelFolder, retire: Collection[str] = (), restore: Collection[str] = ()) -> None:
    with folder.lock("retiring-codes", wait=10):
        restored = set(map(plain_code, restore))
        codes = (code for code in retired_codes(folder).union(retire) if plain_code(code) not in restored)
        _RetiredFile(codes=tuple(sorted(codes))).write(folder.retired_file)
