"""Several people in one queue, in a real browser."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Route, expect

from tests.console.calls import client_of, load
from tests.console.steps import activate, row, tab_to
from tests.console.team_run import code_together, two_consoles
from tests.console.team_steps import give_name, open_note, start, undo_button
from tests.support import eventually
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(make_keyword_model(tmp_path_factory.mktemp("team") / "model")) as running:
        yield running


@pytest.fixture
def queue(service, request):
    """The place of a queue of two notes, for each of which the model suggests I10."""
    notes = [{"id": f"n{number}", "text": f"Known HTN. {request.node.name} {number}"} for number in (1, 2)]
    with client_of(service) as client:
        place = f"queue/{load(client, *notes, name=f'{request.node.name}.jsonl').json()['queue']}"
        eventually(lambda: not client.get(f"/api/{place.replace('queue', 'queues')}").json()["queue"]["unread"])
    return place


@pytest.fixture
def person(visit, service, queue):
    def person(name):
        page = visit(service, queue)
        give_name(page, name)
        return page

    return person


def alert(page):
    return page.locator("#alert")


def note_row(page, note_id):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=note_id, exact=True))


def test_four_people_share_a_queue_through_two_replicas_and_a_restart(visit, database, tmp_path):
    with two_consoles(tmp_path / "model", database) as (consoles, keys):
        expected, stored = code_together(visit, consoles, keys, size=12)
    assert stored == expected
    assert {len(decisions) for decisions in stored.values()} == {3}


def test_a_note_is_one_persons_until_they_leave_it(person, visit, service, queue):
    ada = person("Ada")
    assert start(ada) == "n1"
    ben = visit(service, queue)
    expect(note_row(ben, "n1")).to_contain_text("Ada (unverified) has it open")
    activate(ben, "link", "n1")
    ben.get_by_label("Name", exact=True).fill("Ben")
    ben.keyboard.press("Enter")
    expect(ben.get_by_text("Ada (unverified) has this note open")).to_be_visible()
    ben.keyboard.type("as")
    expect(ben.get_by_role("heading", name="n2")).to_be_visible()

    ben.keyboard.press("q")
    expect(note_row(ben, "n2")).not_to_contain_text("has it open")
    ada.goto("about:blank")
    expect(note_row(ben, "n1")).not_to_contain_text("Ada")
    assert start(ben) == "n1"
    expect(row(ben, "I10")).to_contain_text("To decide")


def test_a_lead_assigns_a_note_and_takes_it_back(person):
    ada = person("Ada")
    lead = person("Lead")
    assert start(ada) == "n1"
    tab_to(lead, lead.get_by_label("Choose n2"))
    lead.keyboard.press("Space")
    activate(lead, "button", "Assign 1 note")
    lead.get_by_label("Person").select_option("Ada (unverified)")
    activate(lead, "button", re.compile("^Assign$"))
    expect(note_row(lead, "n2")).to_contain_text("Assigned to Ada")
    activate(lead, "button", "Start")
    expect(lead.get_by_text("Each open note is with someone else")).to_be_visible()

    activate(lead, "link", "Team and second coding")
    activate(lead, "button", "Take back the notes of Ada")
    expect(lead.get_by_text("Took back 2 notes")).to_be_visible()
    # Her next sign of work after half a minute renews her reservation, and so she is told.
    ada.clock.set_fixed_time(datetime.now(UTC) + timedelta(minutes=1))
    ada.keyboard.press("j")
    expect(ada.get_by_text("no longer reserved for you")).to_be_visible()
    ada.keyboard.press("y")
    expect(ada.get_by_role("dialog")).to_contain_text("Lead (unverified)Took it back from Ada")


def test_undo_says_what_it_will_undo_and_a_held_note_stays_held(person):
    page = person("Ada")
    start(page)
    expect(undo_button(page)).to_contain_text("Nothing to undo")
    # The last of these keys must not reach the note that is being left.
    page.keyboard.type("ahasked the ward\nr")
    expect(undo_button(page)).to_contain_text("Undo holding n1")
    page.keyboard.press("r")
    expect(undo_button(page)).to_contain_text("Undo rejecting I10")
    page.keyboard.type("uu")
    expect(undo_button(page)).to_contain_text("Undo accepting I10")
    assert open_note(page) == "n1"

    page.keyboard.type("hasked again\n")
    expect(undo_button(page)).to_contain_text("Undo holding n1")
    page.keyboard.press("q")
    activate(page, "button", "Held 1")
    expect(note_row(page, "n1")).to_contain_text("Held by Ada (unverified)asked again")
    page.get_by_label("Filter").fill("ward 9")
    expect(page.get_by_text("No held note matches")).to_be_visible()
    page.get_by_label("Filter").fill("AGAIN")
    activate(page, "link", "n1")
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    page.keyboard.type("ruf")
    expect(alert(page)).to_contain_text("This note is held")
    page.reload()
    expect(page.get_by_text("Held by Ada")).to_be_visible()
    expect(row(page, "I10")).to_contain_text("Accepted")


def test_a_message_about_saving_is_always_true(person):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    def refuse(route):
        route.fulfill(status=500, json={"error": {"status": "INTERNAL", "message": "It broke."}})

    def intercept(route):
        last_part = urlsplit(route.request.url).path.rpartition("/")[2]
        next_faults.pop("entry" if last_part.isdigit() else last_part, Route.continue_)(route)

    next_faults = {}
    page = person("Ada")
    start(page)
    page.route("**/api/**", intercept)
    next_faults["decisions"] = lose_the_answer
    page.keyboard.press("a")
    expect(row(page, "I10")).to_contain_text("Accepted")
    expect(alert(page)).to_be_empty()

    next_faults["entry"] = refuse
    page.keyboard.type("/J44.9\n")
    expect(alert(page)).to_contain_text("J44.9 is added, but")
    next_faults["decisions"] = refuse
    page.keyboard.press("f")
    expect(alert(page)).to_have_text("Not saved. It broke.")
    next_faults["next"] = refuse
    page.keyboard.press("f")
    expect(alert(page)).to_contain_text("This note is saved, but")
    page.keyboard.press("y")
    expect(page.get_by_role("dialog").locator("td:last-child")).to_have_text(
        ["Accepted I10", "Added J44.9", "Finished it"]
    )


def test_a_second_coding_is_blind_and_a_third_person_settles_it(person):
    lead = person("Lead")
    activate(lead, "link", "Team and second coding")
    tab_to(lead, lead.get_by_label("Per cent"))
    lead.keyboard.type("100\n")
    expect(lead.get_by_text("2 notes drawn")).to_be_visible()

    ada = person("Ada")
    start(ada)
    ada.keyboard.type("af")
    expect(ada.get_by_role("heading", name="n2")).to_be_visible()
    ben = person("Ben")
    assert start(ben) == "n1"
    expect(ben.get_by_text("Second coding.")).to_be_visible()
    expect(row(ben, "I10")).to_contain_text("To decide")
    ben.keyboard.type("rf")
    expect(note_row(ben, "n1")).to_contain_text("Settling")

    activate(lead, "link", "Back to the queue")
    assert start(lead) == "n1"
    expect(row(lead, "I10")).to_contain_text("coded only by Ada")
    lead.keyboard.type("af")
    activate(lead, "link", "Team and second coding")
    expect(lead.get_by_text("1 coded twice, 0 to settle and 1 settled")).to_be_visible()
    expect(lead.get_by_role("row", name="Ada (unverified) and Ben (unverified) 1 0% 0%")).to_be_visible()


def test_a_sent_note_is_marked_when_reopened_and_its_queue_can_be_archived(person, request):
    page = person("Ada")
    start(page)
    page.keyboard.type("af")
    expect(page.get_by_role("heading", name="n2")).to_be_visible()
    page.keyboard.press("q")
    sendings = []
    page.on("request", lambda sent: sent.url.endswith("/index") and sendings.append(sent))
    page.get_by_role("button", name="Send 1 finished note").dblclick()
    expect(page.get_by_text("1 new or corrected precedent")).to_be_visible()
    assert len(sendings) == 1

    activate(page, "button", "Finished 1")
    activate(page, "link", "n1")
    activate(page, "button", "Reopen")
    expect(page.get_by_text("Changed since it was sent")).to_be_visible()
    page.keyboard.press("q")
    expect(page.get_by_text("The index has earlier codes for 1 note")).to_be_visible()

    activate(page, "button", "Archive the queue")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_text("1 archived queue"))
    expect(page.get_by_role("link", name=request.node.name)).to_have_count(0)
    page.keyboard.press("Enter")
    activate(page, "link", request.node.name)
    activate(page, "button", "Restore the queue")
    expect(page.get_by_role("button", name="Start")).to_be_enabled()
