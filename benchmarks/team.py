"""Four people code one queue in Chromium, through two console replicas on PostgreSQL, with a restart in the middle.

It checks that every note is coded once, that no decision is lost, and that each has its author. The notes are
generated, the people are scripts, and Qdrant is the tests' stand-in. It exits with 1 if the check fails.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from tests.console.team_run import code_together, two_consoles
from tests.support import program
from tests.support.processes import Postgres, Service

DECISIONS_ON_A_NOTE = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=200)
    size = parser.parse_args().notes
    expect.set_options(timeout=30_000)
    with tempfile.TemporaryDirectory() as root, Postgres() as postgres, sync_playwright() as playwright:
        loopback_only = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=loopback_only)

        def visit(console: Service, place: str) -> Page:
            page = browser.new_context().new_page()
            page.goto(f"http://127.0.0.1:{console.http_port}/#/{place}")
            return page

        with two_consoles(Path(root) / "model", postgres.new_database()) as (consoles, keys):
            started = time.monotonic()
            expected, stored = code_together(visit, consoles, keys, size)
            seconds = time.monotonic() - started

    finished = Counter(who for decisions in stored.values() for who, action in decisions if action == "finish")
    wrong = [note for note, made in expected.items() if len(made) != DECISIONS_ON_A_NOTE or made != stored.get(note)]
    print(f"{sum(map(len, stored.values())):,} decisions on {len(stored):,} notes in {seconds:.0f} s: {dict(finished)}")
    print(f"Wrong: {', '.join(wrong)}" if wrong else "Every note was coded once, and each decision has its author.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
