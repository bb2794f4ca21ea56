"""Writes stack.schema.json, docs/settings.md and docs/problems.md from the models in warmfleet/config.

.venv/bin/python -m docs.generate
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from warmfleet.config import codes, descriptions, extra_config, secrets, stack, stack_file, warm, yaml_reader
from warmfleet.config.alerts import Alerts, Prometheus
from warmfleet.config.cluster import Cluster, ExistingNetwork, Maintenance
from warmfleet.config.external import External
from warmfleet.config.manager import Images, Manager
from warmfleet.config.placement import Placed
from warmfleet.config.pool import Gpu, Pool
from warmfleet.config.resources import Container, JobContainer, JobResources
from warmfleet.config.runner import Runner
from warmfleet.config.source import PREFIX
from warmfleet.config.surroundings import SecretKey
from warmfleet.config.values import Model
from warmfleet.fleet.checks import limits

ROOT = Path(__file__).parents[1]
COMMAND = "python -m docs.generate"
_SETTING = ("Key", "Default", "Meaning")

GOOGLE = {
    "gcp:project": "The Google Cloud project. Not needed in `kubeconfig` mode.",
    "gcp:region": "The cluster's region. Not needed in `kubeconfig` mode, or with `cluster.location`.",
}
# Each has a table in the reference. The models that are left out have Kubernetes' own shapes.
BLOCKS: dict[str, type[Model]] = {
    "cluster": Cluster,
    "cluster.maintenance": Maintenance,
    "cluster.network": ExistingNetwork,
    "pools.NAME": Pool,
    "pools.NAME.gpu": Gpu,
    "manager": Manager,
    "manager.resources": Container,
    "manager.secretsFrom.NAME": SecretKey,
    "runners.NAME": Runner,
    "runners.NAME.tokenFrom": SecretKey,
    "runners.NAME.external": External,
    "runners.NAME.resources": JobResources,
    "runners.NAME.resources.CONTAINER": JobContainer,
    "runners.NAME.warm": warm.Warm,
    "runners.NAME.warm.policies[]": warm.Policy,
    "alerts": Alerts,
    "alerts.prometheus": Prometheus,
    "images": Images,
}
LIMITS = {
    "Runners in a stack": f"{stack.MAX_RUNNERS}",
    "Pools in a stack": f"{stack.MAX_POOLS}",
    "Policies of a runner": f"{warm.MAX_POLICIES}",
    "Periods of a policy": f"{warm.MAX_PERIODS}",
    "Periods and dates of all runners": f"{warm.MAX_PERIODS_IN_ALL:,}",
    "The runners' config.toml": f"{limits.MAX_CONFIG_TOML // 1024:,} KiB",
    "One `extraConfig`": f"{extra_config.MAX_LENGTH:,} characters, nested {extra_config.MAX_DEPTH} deep",
    "A file that `warmfleet` reads": f"{yaml_reader.MAX_BYTES // 2**20} MiB",
    "A stack's settings, as JSON": f"{stack_file.MAX_CONFIG_BYTES // 1024} KiB",
    "A file's YAML nesting": f"{yaml_reader.MAX_DEPTH} levels",
    "A file's values, with every alias written out": f"{yaml_reader.MAX_VALUES:,}",
}

PAGE = """\
<!-- Generated from warmfleet/config by `{command}`. Do not edit. -->

# Settings

A stack's settings go under `config:` in its file, `Pulumi.STACK.yaml`. An unknown `warmfleet:` key is an error at any
depth, and an empty key counts as unset. `warmfleet plan` checks a file offline, and
[an editor](install.md#in-an-editor) can check it as you type.

## Top level

{top}

## Secrets

Set each with `{set}KEY.NAME`. No other key may hold a secret.

{secrets}

{blocks}

## Defaults for all runners

`runnerDefaults` takes the keys of a runner, and every runner starts from it.

```yaml
warmfleet:runnerDefaults:
  image: docker.io/library/node:22
  warm:
    timezone: Europe/Paris
    exceptDates: [2027-12-24..2027-12-31]
    policies: [{{periods: ["* 8-18 * * mon-fri"], idleCount: 2}}]
warmfleet:runners:
  linux: {{}}
  deploy: {{concurrent: 4, warm: null}}
```

| A runner writes | It gets |
|---|---|
| A mapping, such as `warm` | The default's keys and its own, merged at every depth. `{{}}` changes nothing |
| A list or a single value | Its own, in place of the default. `[]` and `false` switch a default off |
| `extraConfig` | The two merged as TOML, by the same rules: its `environment` replaces the default's |
| `null`, or a key with no value | No default for that key, as if `runnerDefaults` did not have it |

`pulumi config set` keeps a `null` that is in the file, but cannot write one. Set the key to `''` instead, which does
the same for anything but a label. A problem in a default is reported once, under `runnerDefaults`.

## Limits

{limits}

Pulumi hands a program all of its settings and secrets in one environment variable, which Linux limits to 128 KiB. A
hundred runners like those in `examples/` fit; long scripts in `extraConfig`, certificates or large `jobSecrets` may
not. Past it, Pulumi says only `argument list too long`; `warmfleet plan` says why. Move the scripts into an image,
split the fleet into two stacks, or [describe it in code](install.md#settings-in-code).
"""

PROBLEMS_PAGE = """\
<!-- Generated from warmfleet/config/codes.py by `{command}`. Do not edit. -->

# Errors and warnings

`plan`, `review` and `pulumi preview` show each problem of a stack with a code in brackets. Its wording may change from
one release to the next, but its code does not. An error stops a deploy. A warning does not. If a warning describes
what you intend, accept it, for one runner or for the whole stack:

```yaml
warmfleet:acceptWarnings: [node-underused]
warmfleet:runners:
  linux: {{warm: {{policies: [{{idleCount: 2}}]}}, acceptWarnings: [slots-shared]}}
  docs: {{concurrent: 2}}
```

`plan` then only counts an accepted warning. `plan --json` lists every warning under `problems`, with its `code`,
`path`, `cause`, `fix` and whether it is `accepted`.

## Warnings

{warnings}

## Errors

{errors}
"""


class _AsWritten(GenerateJsonSchema):
    """What a file may hold: an empty key is unset, and `pulumi config set` quotes booleans and fractions."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        found = super().generate_inner(schema)
        # pydantic leaves a bound that narrows another under its own name.
        for bound, keyword in (("ge", "minimum"), ("le", "maximum")):
            if bound in found:
                found[keyword] = found.pop(bound)
        return found

    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": ["boolean", "string"], "pattern": "^([Tt]rue|[Ff]alse)$"}

    def float_schema(self, schema: Any) -> JsonSchemaValue:
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": r"^\d*\.?\d+$"}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        found = super().model_schema(schema)
        for key, description in descriptions.of(schema["cls"]).items():
            found["properties"][key]["description"] = description
        return _or_empty(found)

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return _or_empty(self.generate_inner(schema["schema"]))

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        found = _or_empty(super().default_schema(schema))
        # An editor would fill in all of a block's defaults along with its key.
        return {key: value for key, value in found.items() if key != "default" or not isinstance(value, dict | None)}


def _or_empty(schema: JsonSchemaValue) -> JsonSchemaValue:
    """The schema with null allowed too. It widens `type`, since an editor reports on an `anyOf` less clearly."""
    if "anyOf" in schema:
        return schema | {"anyOf": [_or_empty(option) for option in schema["anyOf"]]}
    if "type" not in schema or "null" in schema["type"]:
        return schema
    types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    wider = schema | {"type": [*types, "null"]}
    if "enum" in schema:
        wider["enum"] = [*schema["enum"], None]
    return wider


def _map_of(value: JsonSchemaValue) -> JsonSchemaValue:
    return {"type": ["object", "null"], "additionalProperties": value}


def schema() -> JsonSchemaValue:
    ours = stack.Stack.model_json_schema(ref_template="#/definitions/{model}", schema_generator=_AsWritten)
    secret = {
        "description": "Written by `pulumi config set --secret`.",
        "type": "object",
        "properties": {"secure": {"type": "string"}},
        "required": ["secure"],
        "additionalProperties": False,
    }
    by_name = _map_of({"$ref": "#/definitions/Secret"})
    keys = ours["properties"] | {
        key: {"description": about, **(_map_of(by_name) if key == "jobSecrets" else by_name)}
        for key, about in secrets.KEYS.items()
    }
    defaults = keys["runnerDefaults"]
    # Draft 7 ignores whatever stands beside a `$ref`.
    defaults |= {"allOf": [{"$ref": defaults.pop("$ref")}], "not": {"type": "object", "required": ["retired"]}}
    # No key is required, as any may come from Pulumi.yaml or an ESC environment.
    config = {
        "type": ["object", "null"],
        "properties": {key: {"description": about, "type": "string"} for key, about in GOOGLE.items()}
        | {PREFIX + key: value for key, value in keys.items()},
        "patternProperties": {f"^(?!{PREFIX})": True},
        "additionalProperties": False,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": f"Generated from warmfleet/config by `{COMMAND}`. Do not edit.",
        "title": "A warmfleet stack file",
        "type": "object",
        "properties": {"config": config},
        "patternProperties": {"^(?!warmfleet:|gcp:)": True},  # Pulumi would ignore these outside `config:`
        "additionalProperties": False,
        "definitions": ours["$defs"] | {"Secret": secret},
    }


def reference() -> str:
    whole = schema()
    top = {key.removeprefix(PREFIX): value for key, value in whole["properties"]["config"]["properties"].items()}
    google = [(f"`{key}`", "required", about) for key, about in GOOGLE.items()]
    blocks = [
        f"## `{path}`\n\n{_table(_SETTING, *_rows(model, whole['definitions'][model.__name__]['properties']))}"
        for path, model in BLOCKS.items()
    ]
    return PAGE.format(
        command=COMMAND,
        top=_table(_SETTING, *google, *_rows(stack.Stack, top, PREFIX)),
        set=secrets.SET,
        secrets=_table(("Key", "Meaning"), *((f"`{PREFIX}{key}`", about) for key, about in secrets.KEYS.items())),
        blocks="\n\n".join(blocks),
        limits=_table(("What", "At most"), *LIMITS.items()),
    )


def problems() -> str:
    def table(kind: type[codes.Code]) -> str:
        return _table(("Code", "Meaning"), *((f"`{each.code}`", each.value) for each in kind))

    return PROBLEMS_PAGE.format(command=COMMAND, warnings=table(codes.Warn), errors=table(codes.Error))


def _rows(model: type[Model], properties: JsonSchemaValue, prefix: str = "") -> Iterator[tuple[str, ...]]:
    # A model's own keys come before those of the hand-written placement that it inherits.
    for name, field in sorted(model.model_fields.items(), key=lambda item: item[0] in Placed.model_fields):
        key, shape = f"`{prefix}{field.alias}`", properties[str(field.alias)]
        tables = [path for path, block in BLOCKS.items() if f'"#/definitions/{block.__name__}"' in json.dumps(shape)]
        if tables:
            # One model can have two tables. A key links to the one that is named after it.
            table = next((path for path in tables if str(field.alias) in path), tables[0])
            key = f"[{key}](#{''.join(filter(str.isalnum, table.lower()))})"
        assert "description" in shape, f"{model.__name__}.{name} needs a docstring"
        yield key, _default(field), " ".join([*shape["description"].split(), *_range(shape)])


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, Model) or field.default in (None, "", [], {}):
        return ""
    unquoted = json.dumps(field.default).replace('"', "")
    return f"`{unquoted}`"


def _range(schema: JsonSchemaValue) -> Iterator[str]:
    """The choices or bounds, unless they are those of any number or the description gives them."""
    choices = [f"`{choice}`" for choice in schema.get("enum", ()) if choice]
    if not all(choice in schema["description"] for choice in choices):
        yield f"One of {', '.join(choices)}."
    if schema.get("maximum", 100_000) < 100_000:
        yield f"From {schema['minimum']} to {schema['maximum']:,}."


def _table(*rows: tuple[str, ...]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|" + "---|" * len(rows[0]), *body])


def files() -> dict[Path, str]:
    return {
        ROOT / "stack.schema.json": json.dumps(schema(), indent=2) + "\n",
        ROOT / "docs" / "settings.md": reference(),
        ROOT / "docs" / "problems.md": problems(),
    }


if __name__ == "__main__":
    for file, text in files().items():
        file.write_text(text, "utf-8")
