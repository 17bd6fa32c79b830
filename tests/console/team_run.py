"""Four people code one queue in Chromium at once, through two console replicas, one of which is killed midway."""

import csv
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from playwright.sync_api import expect

from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.release.releases import Releases
from tests.console.calls import client_of, load
from tests.console.steps import sign_in
from tests.support import opened_with
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service
from tests.support.qdrant_stand_in import QdrantStandIn

HABITS = {"coder-1": "aa", "coder-2": "ar", "coder-3": "ra", "coder-4": "rr"}
"""The keys that each person presses on a note's two suggestions, so that a stored decision shows whose it must be."""
ACTIONS = {"a": "accept", "r": "reject"}


@contextmanager
def two_consoles(path, database):
    """Start two consoles on one database. Yield them, and each person's key."""
    with ExitStack() as stack:
        qdrant = stack.enter_context(closing(QdrantStandIn()))
        shared = database | qdrant.settings
        folder, settings = opened_with(make_keyword_model(path), **shared)
        Releases(folder, settings).rebuild()
        keys = {name: Keys(folder).create(name, {Right.SCORE, Right.REVIEW}) for name in (*HABITS, "console")}
        inference = stack.enter_context(Service(path, "--role", "inference", **shared))
        shared |= {"inference_address": inference.address, "api_key": keys["console"]}
        yield [stack.enter_context(Service(path, "--role", "console", **shared)) for _ in range(2)], keys


class Coder:
    def __init__(self, name, page):
        self.name = name
        self.page = page
        self.notes = []
        """The ids of the notes that this person has pressed Finish on."""

    def code_a_note(self):
        """Press a note's keys without waiting for any to be saved. Return False if the queue has no note left."""
        heading = self.page.locator(".workbench h1")
        if self.notes:
            heading = heading.filter(has_not_text=self.notes[-1])
        start = self.page.get_by_role("button", name="Start")
        retry = self.page.get_by_role("button", name="Try again")
        expect(heading.or_(start).or_(retry)).to_be_visible(timeout=60_000)
        if retry.count():  # the page was loading when its console died
            retry.click()
            return True
        if start.count():
            return False
        self.notes.append(heading.inner_text())
        self.page.keyboard.type(HABITS[self.name] + "f")
        return True


def code_together(visit, consoles, keys, size):
    """Have a queue of `size` notes coded. Return what each note's decisions should be, and what they are.

    Each is a list of `(who, action)` by the note's id.
    """
    notes = [{"id": f"note-{number:03}", "text": f"Known HTN. Has a UTI. Visit {number}."} for number in range(size)]
    with client_of(consoles[1]) as client:
        client.headers["authorization"] = f"Bearer {keys['coder-1']}"
        queue = load(client, *notes).json()["queue"]
        coders = _signed_in(visit, consoles, keys, queue)
        _work(coders, consoles[0], kill_after=size // 2)
        lines = client.get(f"/api/queues/{queue}/decisions.csv").content.decode("utf-8-sig").splitlines()

    expected = {note["id"]: [] for note in notes}
    for coder in coders:
        actions = [*(ACTIONS[key] for key in HABITS[coder.name]), "finish"]
        for note_id in coder.notes:
            expected[note_id] += [(coder.name, action) for action in actions]
    stored = defaultdict(list)
    for decision in csv.DictReader(lines):
        stored[decision["note_id"]].append((decision["who"], decision["action"]))
    return expected, dict(stored)


def _signed_in(visit, consoles, keys, queue):
    coders = [Coder(name, visit(consoles[number % 2], f"queue/{queue}")) for number, name in enumerate(HABITS)]
    for coder in coders:
        sign_in(coder.page, keys[coder.name])
        expect(coder.page.get_by_role("button", name="Start")).to_be_enabled()
    for coder in coders:
        coder.page.keyboard.press("s")
    for coder in coders:
        expect(coder.page.locator(".workbench h1")).to_be_visible()
    return coders


def _work(coders, console, kill_after):
    """Keep everyone coding. The console is killed just after some of its people's keys, while those are being saved."""
    working = coders[::-1]
    restart = None
    with ThreadPoolExecutor(1) as background:
        while working:
            working = [coder for coder in working if coder.code_a_note()]
            if not restart and sum(len(coder.notes) for coder in coders) >= kill_after:
                console.kill()
                restart = background.submit(console.start)
        restart.result()
