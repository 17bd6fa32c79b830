"""The OpenAPI description of the `/v1` routes. Its schemas are made from the descriptors of the gRPC contract."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from exaudit.console.error_replies import HTTP_STATUSES, OTHER_HTTP_STATUS

Json = dict[str, Any]

_SCALARS: dict[int, Json] = {
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_STRING: {"type": "string"},
    FieldDescriptor.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    FieldDescriptor.TYPE_INT32: {"type": "integer", "format": "int32", "minimum": -(2**31), "maximum": 2**31 - 1},
    FieldDescriptor.TYPE_INT64: {"type": "string", "format": "int64"},
    FieldDescriptor.TYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number", "format": "double"},
}
"""How protobuf's JSON mapping writes each type."""
_EXAMPLE = {"note": {"text": "Known HTN, on lisinopril."}}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["status", "reason", "message"],
            "properties": {
                "status": {"type": "string", "description": "The canonical gRPC status, such as INVALID_ARGUMENT."},
                "reason": {"type": "string", "description": "A stable name for programs, such as NOTE_TOO_LONG."},
                "message": {"type": "string", "description": "The cause and the fix, for a person."},
            },
        }
    },
}
_BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "An API key, or a token of the identity provider. A service that has neither takes calls without.",
}


def describe_api(method_by_path: Mapping[str, Any]) -> Json:
    """Describe routes that each take and give the messages of a gRPC method."""
    schemas: Json = {"Error": _ERROR}
    paths = {path: {"post": _operation(method, schemas)} for path, method in method_by_path.items()}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "exaudit",
            "version": version("exaudit"),
            "description": "The messages of the gRPC package exaudit.v1 as JSON. Its .proto files describe each field.",
        },
        "paths": paths,
        "security": [{"bearer": []}],
        "components": {"schemas": schemas, "securitySchemes": {"bearer": _BEARER}},
    }


def _operation(method: Any, schemas: Json) -> Json:
    request = {"schema": _message(method.input_type, schemas) | {"required": ["note"]}, "example": _EXAMPLE}
    responses = {"200": _response(method.output_type.name, _message(method.output_type, schemas))}
    return {
        "operationId": method.name.lower(),
        "summary": f"{method.name} one note, as {method.full_name} does",
        "requestBody": {"required": True, "content": {"application/json": request}},
        "responses": responses | _error_responses(),
    }


def _error_responses() -> Json:
    statuses_by_code = {OTHER_HTTP_STATUS: ["INTERNAL", "DATA_LOSS"]}
    for status, code in HTTP_STATUSES.items():
        if status != "CANCELLED":  # its caller has left
            statuses_by_code.setdefault(code, []).append(status)
    return {
        str(code): _response(" or ".join(statuses), _reference("Error"))
        for code, statuses in sorted(statuses_by_code.items())
    }


def _response(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _message(descriptor: Any, schemas: Json) -> Json:
    """Add a message and every type that it uses to `schemas`, and return a reference to it."""
    if descriptor.name not in schemas:
        properties: Json = {}
        schemas[descriptor.name] = {"type": "object", "properties": properties}
        for field in descriptor.fields:
            value = _value(field, schemas)
            properties[field.name] = {"type": "array", "items": value} if field.is_repeated else value
    return _reference(descriptor.name)


def _value(field: Any, schemas: Json) -> Json:
    if field.message_type:
        return _message(field.message_type, schemas)
    if enum := field.enum_type:
        schemas[enum.name] = {"type": "string", "enum": [value.name for value in enum.values]}
        return _reference(enum.name)
    return _SCALARS[field.type]


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
