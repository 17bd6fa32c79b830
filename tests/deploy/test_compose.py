"""The Docker Compose stack: what its files declare, and its commands run as local processes."""

import re
import sys
from contextlib import ExitStack, closing

import pytest

from exaudit.corpora.generated import EXAMPLE
from exaudit.serving.monitoring import Monitoring
from tests.deploy.files import DEPLOY, compose_services, monitoring_queries, output_of
from tests.deploy.local import ROLES, LocalDeployment, Prometheus
from tests.support import environment, eventually, free_port, shell_environment

RUN_ONCE = ("secrets", "trainer")
METRIC_SELECTOR = re.compile(r"\b(?:up|(?:exaudit|grpc_server|process)_\w+)\b(?:\{[^}]*\})?")


@pytest.fixture(scope="module")
def services():
    return compose_services()


@pytest.mark.slow
def test_every_image_is_pinned(services):
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    for name, service in services.items():
        assert re.search(r":v?\d+\.\d+", service.get("image") or dockerfile), name


@pytest.mark.slow
def test_every_service_runs_without_root_or_capabilities(services):
    for name, service in services.items():
        assert int(service["user"]) > 0, name
        assert service["cap_drop"] == ["ALL"], name


@pytest.mark.slow
def test_ports_are_published_on_loopback_only(services):
    for name, service in services.items():
        for port in service.get("ports", []):
            assert port["host_ip"] == "127.0.0.1", name


@pytest.mark.slow
def test_the_services_that_keep_running_have_a_health_check(services):
    unchecked = {name for name, service in services.items() if "healthcheck" not in service}
    assert unchecked == set(RUN_ONCE)


@pytest.mark.slow
def test_health_checks_ignore_a_proxy(services):
    with closing(Monitoring("127.0.0.1", 0, lambda: True, max_connections=8, idle_seconds=60)) as monitoring:
        script = services["inference"]["healthcheck"]["test"][-1].replace("9464", str(monitoring.port))
        output_of(sys.executable, "-c", script, env={"http_proxy": f"http://127.0.0.1:{free_port()}"})
    for name in ("prometheus", "grafana"):
        assert "-Y off" in " ".join(services[name]["healthcheck"]["test"]), name


def test_both_images_can_run_a_bert_model():
    extras = re.findall(r'"/source\[(.*)\]"', (DEPLOY / "Dockerfile").read_text())
    assert ["bert" in listed.split(",") for listed in extras] == [True, True]


@pytest.mark.slow
def test_no_role_writes_to_a_volume(services):
    assert all(volume["read_only"] for role in ROLES for volume in services[role]["volumes"])


@pytest.mark.slow
def test_no_secret_is_in_a_variable(services):
    for name, service in services.items():
        for variable in service.get("environment", {}):
            assert not variable.endswith(("KEY", "PASSWORD")), name


@pytest.mark.slow
def test_the_gpu_override_puts_the_serving_image_on_cuda():
    inference = compose_services("deploy/compose/gpu.yml")["inference"]
    assert inference["environment"]["EXAUDIT_DEVICE"] == "cuda"
    assert inference["build"]["target"] == "serving"


def test_the_stack_runs_as_local_processes_scraped_by_prometheus(
    request, services, small_folder, qdrant_server, tmp_path
):
    deployment = LocalDeployment(tmp_path, qdrant_server)
    demo = tmp_path / "data/demo"
    run_once(deployment, "secrets", services["secrets"])
    qdrant_api_key = agree_on_qdrant_key(request, deployment)
    deployment.install_model(small_folder, demo / "model", qdrant_api_key)
    (demo / "notes").mkdir()
    (demo / "note.txt").write_text(EXAMPLE)

    with ExitStack() as stack:
        postgres, database = deployment.start_postgres((tmp_path / "secrets/postgres/password").read_text())
        stack.enter_context(postgres)
        run_once(deployment, "trainer", services["trainer"])
        assert not list(demo.rglob("*.sqlite"))
        for name in ("redis", *ROLES):
            stack.enter_context(start(deployment, name, services[name]))
        prometheus = stack.enter_context(Prometheus(deployment))

        addresses = [deployment.address("audit"), deployment.address("worker")]
        variables = shell_environment() | environment(database)
        printed = output_of("sh", DEPLOY / "compose/smoke-test.sh", demo, *addresses, env=variables)
        assert "The stack works" in printed

        eventually(lambda: prometheus.query("sum(up) == 4 and sum(exaudit_service_up) == 4"))
        eventually(lambda: prometheus.query("exaudit_nearest_distance_count > 0"))
        eventually(lambda: prometheus.query('exaudit_jobs_finished_total{state="succeeded"} == 1'))
        for query in monitoring_queries():
            assert_runs_on_real_metrics(prometheus, query)


def run_once(deployment, name, service):
    variables = deployment.variables(name, service.get("environment", {}))
    output_of(*deployment.command(name, service["command"]), env=shell_environment() | variables)


def start(deployment, name, service):
    health_check = service["healthcheck"]["test"][1:]  # The first word is Compose's `CMD`.
    return deployment.start(name, service["command"], service.get("environment", {}), health_check)


def agree_on_qdrant_key(request, deployment):
    """Give the stand-in the key that the stack made, or give the stack a real server's key. Return exaudit's key."""
    key_file = deployment.root / "secrets/exaudit/exaudit_qdrant_api_key"
    if "stand_in" in request.fixturenames:
        request.getfixturevalue("stand_in").api_key = (deployment.root / "secrets/qdrant/api_key").read_text()
    else:
        key_file.write_text(deployment.qdrant_settings["qdrant_api_key"] or "unused")
    return key_file.read_text()


def assert_runs_on_real_metrics(prometheus, query):
    """Prometheus accepts a query with a misspelt metric, so each metric that it names must also have a series."""
    prometheus.query(query.replace("$__rate_interval", "1m"))
    selectors = METRIC_SELECTOR.findall(query)
    assert selectors, query
    for selector in selectors:
        assert prometheus.query(selector), selector
