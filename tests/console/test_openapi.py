"""`/openapi.json` is valid, follows the contract, and is true of a running server."""

import subprocess
import sys

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from exaudit.console import json_api
from exaudit.console.openapi import describe_api
from exaudit.v1 import audit_pb2
from tests.support.keyword_model import make_keyword_model
from tests.support.processes import Service


def test_the_description_is_valid_and_has_every_route():
    description = describe_api(json_api.METHOD_BY_PATH)
    OpenAPIV31SpecValidator(description).validate()
    assert set(description["paths"]) == {route.path for route in json_api.router.routes}
    schemas = description["components"]["schemas"]
    assert list(schemas["AuditRequest"]["properties"]) == list(audit_pb2.AuditRequest.DESCRIPTOR.fields_by_name)
    assert schemas["Rule"]["enum"] == audit_pb2.Rule.keys()


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = f"--checks {checks} --phases examples,fuzzing --max-examples 15 --seed 1 --generation-database none"
    with Service(make_keyword_model(tmp_path / "model")) as service:
        address = f"http://127.0.0.1:{service.http_port}/openapi.json"
        command = [sys.executable, "-m", "schemathesis.cli", "run", address, *options.split()]
        run = subprocess.run(command, cwd=tmp_path, env={"NO_PROXY": "*"}, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
        for path in json_api.METHOD_BY_PATH:
            assert service.metric("exaudit_http_requests_total", route=path, code="200") > 0
            assert service.metric("exaudit_http_requests_total", route=path) > 10
