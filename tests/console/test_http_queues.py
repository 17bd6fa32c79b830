"""The routes of queues and decisions, and what they store."""

import json
import sqlite3
import threading
from contextlib import closing, suppress

import httpx
import pytest

from tests.console.calls import client_of, decide, load, open_first, refusal
from tests.support import eventually, snapshot
from tests.support.processes import Service

NOTE = {"id": "queued-id", "patient_id": "queued-patient", "text": "Known HTN, on lisinopril. Quokka."}


def queue_ids(client):
    return [queue["queue"] for queue in client.get("/api/queues").json()]


def test_a_bad_note_is_left_out_and_reported(client):
    loaded = load(client, NOTE, {"id": "empty", "text": "..."}, name="ward 3.jsonl").json()
    assert loaded["left_out"] == 1
    assert loaded["problems"][0].startswith("ward 3.jsonl")


def test_a_bad_file_leaves_no_queue(client):
    before = queue_ids(client)
    refused = client.post("/api/queues", params={"name": "../../x.csv"}, content="a,b\n1,2\n")
    assert refused.status_code == 400
    assert ".upload" not in refused.text
    assert queue_ids(client) == before


def test_a_removed_queue_is_not_found(client):
    queue_path, _ = open_first(client, NOTE)
    client.delete(queue_path)
    assert refusal(client.get(queue_path)) == (404, "QUEUE_NOT_FOUND")


def test_a_queue_is_paged_by_doubt(client):
    notes = [{"id": str(number), "text": f"Known HTN {'and UTI ' * (number % 3)}{number}"} for number in range(60)]
    queue = load(client, *notes).json()["queue"]
    path = f"/api/queues/{queue}"
    eventually(lambda: not client.get(path).json()["queue"]["unread"])

    rows = []
    for page in range(3):
        rows += client.get(path, params={"page": page}).json()["rows"]
    entries = [row["entry"] for row in rows]
    doubts = [row["doubt"] for row in rows]
    assert len(set(entries)) == 60
    assert doubts[0] > doubts[-1]
    assert doubts == sorted(doubts, reverse=True)
    assert client.get(f"/api/entries/{entries[7]}/next").json() == entries[8]
    assert client.get(f"/api/entries/{entries[-1]}/next").json() == entries[0]


@pytest.mark.parametrize(
    ("action", "reason"),
    [("finish", "UNDECIDED"), ("undo", "NOTHING_TO_UNDO"), ("accept", "BAD_OPTION"), ("maybe", "BAD_OPTION")],
)
def test_a_first_decision_that_makes_no_sense_is_refused(client, action, reason):
    _, entry_path = open_first(client, NOTE)
    assert decide(client, entry_path, 0, action).json()["error"]["reason"] == reason


def test_a_decision_cannot_be_overwritten_or_removed(service, client):
    queue_path, entry_path = open_first(client, NOTE)
    assert decide(client, entry_path, 0, "accept", "I10").json()["codes"] == ["I10"]
    assert refusal(decide(client, entry_path, 0, "reject", "I10")) == (409, "NOTE_CHANGED")
    assert refusal(client.delete(queue_path)) == (400, "QUEUE_HAS_DECISIONS")
    with closing(sqlite3.connect(service.folder / "reviews.sqlite")) as connection:
        for change in ("UPDATE decisions SET who = 'x'", "DELETE FROM decisions"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                connection.execute(change)


def test_killing_the_server_loses_no_acknowledged_decision(folder):
    acknowledged = []

    def keep_deciding():
        with suppress(httpx.TransportError):
            for revision in range(10_000):
                reply = decide(client, entry_path, revision, "add", f"code-{revision}")
                acknowledged.append(reply.json()["codes"])

    with Service(folder) as service, client_of(service) as client:
        _, entry_path = open_first(client, NOTE)
        deciding = threading.Thread(target=keep_deciding)
        deciding.start()
        eventually(lambda: len(acknowledged) >= 20)
        service.kill()
        deciding.join()
        service.start()
        stored = client.get(entry_path).json()["standing"]["codes"]
    assert stored[: len(acknowledged)] == acknowledged[-1]


def test_forgetting_reaches_the_queues(run, folder):
    copy = NOTE | {"id": "copy", "patient_id": ""}
    with Service(folder) as service, client_of(service) as client:
        _, entry_path = open_first(client, NOTE, copy, {"text": "Another note."})
        decide(client, entry_path, 0, "add", "Wombat")
        outcome = run("index", "forget", "--server", service.address, "--patient", "queued-patient", "--json")
        forgotten = json.loads(outcome.out)
        assert forgotten["removed_from_queues"] == 2
        assert forgotten["unmatched_ids"] == 0
        assert refusal(client.get(entry_path)) == (404, "NOTE_NOT_FOUND")
        assert client.get("/api/queues").json()[0]["open"] == 1
        _, metrics = service.get("/metrics")
        log = service.log

    stored = b"".join(path.read_bytes() for path in snapshot(folder) if path.parent.name != "trail")
    for word in ("Quokka", "Wombat", "queued-"):
        assert word not in log
        assert word not in metrics
        assert word.encode() not in stored


def test_signing_out_gives_up_ones_notes(client):
    queue_path, entry_path = open_first(client, NOTE)
    ada = {"exaudit-end-user": "Ada"}
    client.post(f"{entry_path}/reservation", headers=ada).raise_for_status()
    assert client.post(f"{queue_path}/next").json() is None
    client.delete("/api/session", headers=ada)
    assert f"/api/entries/{client.post(f'{queue_path}/next').json()}" == entry_path
