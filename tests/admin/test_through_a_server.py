"""The administrator's commands with `--server`, against a running service."""

import json

import exaudit
from exaudit.corpora.generated import EXAMPLE
from exaudit.release.folder import ModelFolder
from tests.support import shown_ids
from tests.support.processes import Service


def test_a_served_folder_is_kept_through_its_server(run, small_two_models, twin):
    folder, second = small_two_models
    with Service(folder, data_dir=twin.parent) as service, exaudit.connect(service.address) as model:

        def ask(*command):
            outcome = run(*command, "--server", service.address, "--json")
            assert outcome.code == 0, outcome.err
            return json.loads(outcome.out)

        assert ask("index", "add", twin.name, "--on-server")["state"] == "JOB_STATE_SUCCEEDED"
        assert ask("index", "add", twin)["unchanged"] == 1
        ask("model", "activate", second)
        assert model.audit(EXAMPLE).model_version == second
        assert "twin-id" in shown_ids(model.audit(EXAMPLE))

        erased = ask("index", "forget", "--note", "twin-id", "--patient", "mistyped")
        assert erased["forgotten"] == 1
        assert erased["unmatched_ids"] == 1

        ask("jobs", "watch", ask("index", "build", "--no-wait")["job_id"])
        ask("model", "rollback")
        assert "passed" in ask("index", "selftest")["message"]
        released = {summary["model_version"]: summary["released"] for summary in ask("model", "list")["models"]}
        assert released[second] is False
        assert ask("index", "status")["pending_changes"] == 0
        assert "twin-id" not in shown_ids(model.audit(EXAMPLE))
        assert ask("jobs", "list") == json.loads(run("jobs", "list", folder, "--json").out)

        failed = run("model", "rollback", "--server", service.address)
        assert failed.code == 1
        assert "no earlier release" in failed.err
        assert run("jobs", "cancel", "--server", service.address, "nothing").refused("no such job")
    assert len(ModelFolder(folder).index_manifests()) == 2
