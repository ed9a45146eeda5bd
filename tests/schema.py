"""Checking a profile against the published schema."""

import json

from tests.support import ROOT

SCHEMA = ROOT / "tools" / "Documentation" / "profile.schema.json"


def strict_schema():
    """The schema, changed to refuse the fields that it does not describe."""
    schema = json.loads(SCHEMA.read_text())
    parts = schema["$defs"]
    figures = parts["figures"]
    for part in (schema, *parts.values()):
        if part.pop("$ref", None):
            part["properties"].update(figures["properties"])
            part["required"] += figures["required"]
        if "properties" in part:
            part["additionalProperties"] = False
    return schema


def problems(profile):
    """What is wrong with the profile, or is in it and missing from the schema."""
    # Not at the top: the tests that run in a guest may have to do without it.
    from jsonschema import Draft202012Validator as Validator

    published = json.loads(SCHEMA.read_text())
    Validator.check_schema(published)
    return [
        f"{list(error.absolute_path)}: {error.message}"
        for schema in (published, strict_schema())
        for error in Validator(schema).iter_errors(profile)
    ]
