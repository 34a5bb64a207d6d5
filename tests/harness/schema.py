"""Validates every JSON result that a test reads against docs/result.schema.json."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import]

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/result.schema.json").read_text())
_VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)


def declared(schema: dict[str, Any], path: str = "") -> Iterator[str]:
    """Yields the path of each field in a schema, such as `.steps.verb`."""
    if "$ref" in schema:
        schema = SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]]
    if "items" in schema:
        yield from declared(schema["items"], path)
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from declared(field, f"{path}.{name}")


def own_fields() -> dict[str, list[str]]:
    """Returns, for each command, the fields that its result has besides the common ones."""
    return {
        command: list(declared(rule["then"]))
        for rule in SCHEMA["allOf"]
        for command in rule["if"]["properties"]["command"]["enum"]
    }


def _present(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _present(item, path)
    # A step's body and what a script of `interpret` has returned hold the user's own fields.
    elif isinstance(value, dict) and path != ".steps.body" and not path.startswith(".output."):
        for name, field in value.items():
            yield f"{path}.{name}"
            yield from _present(field, f"{path}.{name}")


def check_result(document: dict[str, Any]) -> None:
    """Validates the document, and also rejects undeclared fields, which the schema allows."""
    _VALIDATOR.validate(document)
    known = {*declared(SCHEMA), *own_fields().get(document["command"], ())}
    unknown = set(_present(document)) - known
    assert not unknown, f"the schema of `{document['command']}` lacks {sorted(unknown)}"
