"""Records a Pulumi program, and writes a bare one that registers the same resources and works nothing out.

The bare program calls the same SDK classes in the same order, with the same inputs, parents and dependencies.
Each input is a literal unless it is secret or unknown, so no program could register them with less work.
This file runs inside `pulumi preview`, and imports nothing of ours.
"""

import gc
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pulumi

# A call holds the resource that it makes, if any, and the function's name, arguments and keyword arguments.
Call = tuple[pulumi.Resource | None, str, tuple[Any, ...], dict[str, Any]]
_DEFAULT_OPTIONS = vars(pulumi.ResourceOptions())


def record(program: str, bare: str) -> None:
    """Run the file `program` with spies on Pulumi's SDK, and write the calls that they saw to the file `bare`."""
    calls: list[Call] = []
    init: Callable[..., None] = pulumi.ComponentResource.__init__
    register_outputs, export = pulumi.ComponentResource.register_outputs, pulumi.export

    def new(cls: type[pulumi.Resource], /, *args: Any, **kwargs: Any) -> pulumi.Resource:
        resource = object.__new__(cls)
        calls.append((resource, _public_name(cls), args, kwargs))
        return resource

    def component(self: pulumi.Resource, token: str, name: str, props: Any, opts: Any) -> None:
        calls.append((self, "pulumi.ComponentResource", (token, name, props), {"opts": opts}))
        init(self, token, name, props, opts)

    def outputs(self: pulumi.ComponentResource, values: Any) -> None:
        if self is not pulumi.runtime.get_root_resource():
            calls.append((None, "pulumi.ComponentResource.register_outputs", (self, values), {}))
        register_outputs(self, values)

    def exported(name: str, value: Any) -> None:
        calls.append((None, "pulumi.export", (name, value), {}))
        export(name, value)

    for owner, name, spy in [
        (pulumi.CustomResource, "__new__", new),
        (pulumi.ComponentResource, "__init__", component),
        (pulumi.ComponentResource, "register_outputs", outputs),
        (pulumi, "export", exported),
    ]:
        setattr(owner, name, spy)
    runpy.run_path(program)
    export("recorded", _Writer(calls).write(Path(bare)))  # so that Pulumi awaits it


def _public_name(cls: type) -> str:
    return f"{cls.__module__.rpartition('.')[0]}.{cls.__name__}"


class _Writer:
    def __init__(self, calls: list[Call]) -> None:
        self._calls = calls
        self._names = {made: f"r{number}" for number, (made, *_) in enumerate(calls) if made}
        self._needs: set[pulumi.Resource] = set()  # what the Outputs of one call came from

    async def write(self, file: Path) -> None:
        # If the program tunes Python's collector, so does the bare one, or the comparison would flatter ours.
        lines = ["import gc", f"gc.set_threshold{gc.get_threshold()}"]
        lines += sorted({f"import {function.partition('.')[0]}" for _, function, *_ in self._calls})
        for made, function, args, kwargs in self._calls:
            self._needs = set()
            arguments = [await self._code(each) for each in args]
            arguments += [f"{key}={await self._code(value)}" for key, value in kwargs.items() if key != "opts"]
            if made:
                arguments.append(f"opts={await self._options(kwargs['opts'] or pulumi.ResourceOptions())}")
            call = f"{function}({', '.join(arguments)})"
            lines.append(f"{self._names[made]} = {call}" if made else call)
        file.write_text("\n".join(lines) + "\n", "utf-8")

    async def _options(self, opts: pulumi.ResourceOptions) -> str:
        chosen = {key: value for key, value in vars(opts).items() if value != _DEFAULT_OPTIONS[key] and key != "merge"}
        chosen["depends_on"] = [*chosen.get("depends_on", ()), *sorted(self._needs, key=self._names.__getitem__)]
        return await self._object(pulumi.ResourceOptions, chosen)

    async def _object(self, cls: type, fields: dict[str, Any]) -> str:
        given = [f"{key}={await self._code(value)}" for key, value in fields.items() if value not in (None, [])]
        return f"{_public_name(cls)}({', '.join(given)})"

    async def _code(self, value: Any) -> str:
        if isinstance(value, pulumi.Resource):
            return self._names[value]
        if isinstance(value, pulumi.Output):
            sources = await value.resources()
            self._needs |= sources
            if not await value.is_known():  # as is the id of anything that a preview would create
                return f"{min(self._names[each] for each in sources)}.id"
            literal = await self._code(await value.future())
            return f"pulumi.Output.secret({literal})" if await value.is_secret() else literal
        if isinstance(value, dict):
            entries = [f"{key!r}: {await self._code(inner)}" for key, inner in value.items()]
            return "{" + ", ".join(entries) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join([await self._code(inner) for inner in value]) + "]"
        if hasattr(value, "__dict__"):
            return await self._object(type(value), vars(value))
        return repr(value)
