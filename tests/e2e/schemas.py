"""Checks output against the schemas in docs/."""

import json

import jsonschema
from product import SOURCE


def closed(node):
    """The schema with no room for keys that it does not describe."""
    if not isinstance(node, dict):
        return node
    result = {key: closed(value) for key, value in node.items()}
    if "required" in node:
        result["additionalProperties"] = False
    return result


def valid(name, document):
    schema = json.loads((SOURCE / "docs" / f"{name}.schema.json").read_text())
    jsonschema.validate(document, closed(schema))
    for gpu in document.get("gpus", []):
        if gpu["span_ns"] is not None:
            idle = sum(entry["ns"] for entry in gpu["idle"])
            assert gpu["busy_ns"] + idle + gpu["untraced_ns"] == gpu["span_ns"]
    return document
