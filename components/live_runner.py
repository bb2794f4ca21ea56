"""The guard on a runner that may have jobs."""

from dataclasses import dataclass

import pulumi

from warmfleet.fleet.model import Fleet, Runner

# Pulumi prints it inside a quoted shell command, so it holds no quote. It is part of a URN: do not reword it.
WAY_OUT = "to remove or rename this runner, deploy it with retired: true first; to destroy, deletionProtection: false"


@dataclass(frozen=True)
class LiveRunnerArgs:
    fleet: Fleet
    runner: Runner
    namespace: pulumi.Resource
    manager: pulumi.Resource


class LiveRunner(pulumi.ComponentResource):
    """Stops a preview that would delete a runner's namespace under its jobs.

    Pulumi's error for a protected resource shows little but its name, so the name says what to do.
    The guard depends directly on the namespace, so even a run that skips the preview stops here before deleting it.
    """

    def __init__(self, name: str, args: LiveRunnerArgs, opts: pulumi.ResourceOptions) -> None:
        after = [args.namespace]
        # A runner counts as retired only once the manager has let it go. Turning protection off does not wait for the
        # manager, so that it needs no good token.
        if args.fleet.stack.deletion_protection:
            after.append(args.manager)
        opts = opts.merge(pulumi.ResourceOptions(protect=args.fleet.protects(args.runner), depends_on=after))
        super().__init__("warmfleet:index:LiveRunner", f"{name} ({WAY_OUT})", None, opts)
        self.register_outputs({})
