"""The Kubernetes manifests: what they declare, and their commands run as local processes."""

import re
from contextlib import ExitStack

import httpx
import pytest

import exaudit
from exaudit.access.keys import Keys
from exaudit.access.rights import Right
from exaudit.corpora.generated import EXAMPLE
from tests.deploy.files import kubernetes_objects, pod_specs
from tests.deploy.local import ROLES, LocalDeployment
from tests.support import opened_with, snapshot


@pytest.fixture(scope="module")
def objects():
    return kubernetes_objects()


@pytest.mark.slow
def test_every_pod_has_probes_and_resources(objects):
    for name, pod in pod_specs(objects).items():
        assert {"livenessProbe", "readinessProbe", "resources"} <= only_container(pod).keys(), name


@pytest.mark.slow
def test_no_pod_runs_as_root(objects):
    for name, pod in pod_specs(objects).items():
        assert pod["securityContext"]["runAsNonRoot"] is True, name


@pytest.mark.slow
def test_every_image_is_pinned(objects):
    for name, pod in pod_specs(objects).items():
        assert re.search(r":v?\d", only_container(pod)["image"]), name


def test_the_manifests_run_as_local_processes(objects, small_folder, qdrant_server, tmp_path):
    deployment = LocalDeployment(tmp_path, qdrant_server)
    qdrant_api_key = qdrant_server["qdrant_api_key"]
    folder = deployment.install_model(small_folder, tmp_path / "data/model", qdrant_api_key)
    api_key = Keys(folder).create("audit", [Right.SCORE])
    secret = {"audit-api-key": api_key, "redis-password": "test", "qdrant-api-key": qdrant_api_key or ""}
    config_map = objects["ConfigMap", "exaudit"]["data"]
    pods = pod_specs(objects)

    with ExitStack() as stack:
        postgres, database = deployment.start_postgres(password=None)
        stack.enter_context(postgres)
        secret["database-password"] = postgres.password
        opened_with(folder.path, **database)
        files = snapshot(folder.path)
        for name in ("redis", *ROLES):
            container = only_container(pods[name])
            variables = variables_of(container, config_map, secret)
            stack.enter_context(deployment.start(name, container["command"], variables, readiness_command(container)))

        with exaudit.connect(deployment.address("audit"), api_key=api_key) as model:
            assert model.audit(EXAMPLE).labels[0].neighbors
        for route in ("score", "audit"):
            reply = httpx.post(
                f"http://{deployment.address('http')}/v1/{route}",
                json={"note": {"text": EXAMPLE}},
                headers={"authorization": f"Bearer {api_key}"},
                timeout=60,
                trust_env=False,
            )
            assert reply.json()["labels"]
        assert snapshot(folder.path) == files


@pytest.mark.slow
def test_no_volume_is_shared_for_writing_and_qdrants_peers_may_talk(objects):
    assert objects["PersistentVolumeClaim", "bundles"]["spec"]["accessModes"] == ["ReadOnlyMany"]
    (rule,) = objects["NetworkPolicy", "qdrant-peers-reach-each-other"]["spec"]["ingress"]
    assert {"port": 6335} in rule["ports"]


def only_container(pod):
    (container,) = pod["containers"]
    return container


def variables_of(container, config_map, secret):
    """Return the environment that Kubernetes would give the container."""
    variables = dict(config_map) if "envFrom" in container else {}
    for variable in container.get("env", []):
        variables[variable["name"]] = variable.get("value") or secret[variable["valueFrom"]["secretKeyRef"]["key"]]
    return variables


def readiness_command(container):
    """Return a command that does what the container's readiness probe does."""
    probe = container["readinessProbe"]
    if "exec" in probe:
        return probe["exec"]["command"]
    http_get = probe["httpGet"]
    (number,) = [port["containerPort"] for port in container["ports"] if port["name"] == http_get["port"]]
    url = f"http://127.0.0.1:{number}{http_get['path']}"
    return ["python3", "-c", f"import urllib.request; urllib.request.urlopen('{url}')"]
