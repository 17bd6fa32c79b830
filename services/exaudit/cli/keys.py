"""`exaudit keys`: making, listing and revoking API keys."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exaudit.access.rights import Right
from exaudit.cli.arguments import AsJson, Folder
from exaudit.cli.targets import open_folder
from exaudit.cli.terminal import complain, err, print_json, print_table, say
from exaudit.errors import InvalidInput

if TYPE_CHECKING:
    from exaudit.access.keys import Key, Keys

app = typer.Typer(no_args_is_help=True, help="Make, list and revoke API keys.")
Name = Annotated[str, typer.Argument(metavar="NAME", help="The calling system, as the log and the trail name it.")]


def _open_keys(folder: Path) -> "Keys":
    from exaudit.access.keys import Keys

    return Keys(open_folder(folder))


@app.command()
def create(
    folder: Folder,
    name: Name,
    rights: Annotated[list[Right], typer.Option("--right", help="What the key may do. Repeatable.")],
    expires: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="When it stops working: in some days, as 90d, or at an ISO date or time."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it. From the first key on, every call needs one."""
    key = _open_keys(folder).create(name, rights, None if expires is None else _read_expiry(expires))
    if Right.EXEMPLARS in rights and Right.SCORE not in rights:
        complain("This key cannot audit: the right exemplars is of use only with score.", kind="warning")
    if Right.LEAD in rights and not {Right.SCORE, Right.REVIEW} <= set(rights):
        complain("This key cannot lead: the right lead is of use only with score and review.", kind="warning")
    err.print("Keep this key now: only its hash is stored. Callers set it as EXAUDIT_API_KEY.", soft_wrap=True)
    if as_json:
        print_json({"name": name, "key": key})
    else:
        say(key)


@app.command("list")
def list_keys(folder: Folder, as_json: AsJson = False) -> None:
    """List the keys' names, rights and expiries."""
    keys = _open_keys(folder).all()
    if as_json:
        print_json({"keys": [key.model_dump(mode="json", exclude={"sha256"}) for key in keys]})
        return
    print_table(["name", "rights", "made", "state", "expires"], map(_row, keys))


@app.command()
def revoke(folder: Folder, name: Name) -> None:
    """Refuse a key from its next call on."""
    _open_keys(folder).revoke(name)
    say(f"The key {name} is revoked.")


def _read_expiry(text: str) -> datetime:
    """Read a number of days, a date or a time. A date means its start, and the zone is UTC unless one is given."""
    try:
        if days := re.fullmatch(r"(\d+)d", text):
            return datetime.now(UTC).replace(microsecond=0) + timedelta(days=int(days[1]))
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidInput(
            "BAD_OPTION", f"--expires cannot be {text!r}; write days as 90d, or a date as YYYY-MM-DD."
        ) from None


def _row(key: "Key") -> list[str]:
    state = "expired" if key.has_expired else "active"
    expires = f"{key.expires:%Y-%m-%d %H:%M} UTC" if key.expires else "never"
    return [key.name, ", ".join(key.rights), f"{key.created:%Y-%m-%d}", "revoked" if key.revoked else state, expires]
