"""`exaudit index`."""

from dataclasses import asdict

import typer

from exaudit.cli.arguments import AsJson, Folder
from exaudit.cli.changes import change_release
from exaudit.cli.terminal import complain, print_json, print_table, progress_bars, say

app = typer.Typer(no_args_is_help=True, help="Keep the exemplar index.")


@app.command()
def build(folder: Folder, as_json: AsJson = False) -> None:
    """Build the released model's index again, beside the live one, then swap."""
    change_release(folder, lambda keeper: keeper.rebuild(), as_json)


@app.command()
def status(folder: Folder, as_json: AsJson = False) -> None:
    """Show what the live index holds."""
    from exaudit.index.folder import ModelFolder
    from exaudit.index.status import index_status

    fields = asdict(index_status(ModelFolder.existing(folder)))
    if as_json:
        print_json(fields)
    else:
        print_table([], ([name.replace("_", " "), value] for name, value in fields.items()))


@app.command()
def selftest(folder: Folder, as_json: AsJson = False) -> None:
    """Check the live index against brute force. Exits 1 if they disagree."""
    from exaudit.index.folder import ModelFolder
    from exaudit.index.selftest import selftest
    from exaudit.settings import read_settings

    with progress_bars() as progress:
        agreement = selftest(ModelFolder.existing(folder), read_settings(), progress)
    if as_json:
        print_json(asdict(agreement) | {"passed": agreement.passed})
    else:
        say(
            f"Of {agreement.searches:,} searches, brute force agrees with {agreement.default_agrees:,} by default "
            f"and {agreement.exact_agrees:,} in exact mode: {'passed' if agreement.passed else 'FAILED'}."
        )
    if not agreement.passed:
        complain("The index does not match the precedents; run `exaudit index build`, then test it again.")
        raise typer.Exit(1)
