"""axe-core on every screen."""

from axe_playwright_python.sync_playwright import Axe

from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.release.folder import ModelFolder
from tests.console.tour import every_screen
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service

TEXTS = [f"Known HTN. Has a fever. No HTN in her mother. Possible fever on day {day}." for day in (1, 2, 3)]


def test_no_screen_has_a_serious_violation(visit, tmp_path):
    folder = make_keyword_model(tmp_path / "model")
    key = Keys(ModelFolder(folder)).create("ada", set(Right))
    with Service(folder, book="icd10cm") as service:
        page = visit(service, "try")
        serious = [
            (screen, violation["id"], violation["nodes"][0]["target"])
            for screen in every_screen(page, key, TEXTS, tmp_path)
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
    assert serious == []
