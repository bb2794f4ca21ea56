"""The tightest Pod Security level under which a runner's jobs are admitted."""

from collections.abc import Iterator
from typing import Any

from warmfleet.config.runner import Runner as RunnerSettings
from warmfleet.config.toml_keys import SECURITY_CONTEXTS

LEVELS = ("restricted", "baseline", "privileged")  # from the tightest

# What the `baseline` level lets a container add.
_BASELINE_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_BASELINE_SELINUX = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")


def owns_node(runner: RunnerSettings, kubernetes: dict[str, Any]) -> bool:
    return runner.privileged or runner.docker or any(host_access(kubernetes))


def level(runner: RunnerSettings, kubernetes: dict[str, Any]) -> str:
    """One of `LEVELS`. Here and below, `kubernetes` is the `[runners.kubernetes]` table of an `extraConfig`."""
    # BuildKit's container is not privileged, but no other level admits one that AppArmor does not confine.
    if owns_node(runner, kubernetes) or runner.buildkit:
        return "privileged"
    needs_root = any(
        table.get("run_as_user") == 0
        or table.get("run_as_non_root") is False
        or table.get("allow_privilege_escalation")
        or _capabilities(table) - {"NET_BIND_SERVICE"}
        for table in _tables(kubernetes).values()
    )
    return "restricted" if runner.non_root and not needs_root and "nfs" not in _volumes(kubernetes) else "baseline"


def host_access(kubernetes: dict[str, Any]) -> Iterator[str]:
    """What in `extraConfig` gives a job a hold on its node, as `privileged` does."""
    if "host_path" in _volumes(kubernetes):
        yield "a host_path volume"
    for name, table in _tables(kubernetes).items():
        yield from (f"the capability {each}" for each in sorted(_capabilities(table) - _BASELINE_CAPABILITIES))
        profiles = (table.get(key, {}).get("type") for key in ("seccomp_profile", "app_armor_profile"))
        if (
            table.get("privileged")
            or table.get("proc_mount") == "Unmasked"
            or table.get("selinux_type", "") not in _BASELINE_SELINUX
            or "Unconfined" in profiles
        ):
            yield name


def _tables(kubernetes: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each security context by its name and, under no name, the like settings that apply to every container."""
    for_all: dict[str, Any] = {
        key: kubernetes[key] for key in ("cap_add", "allow_privilege_escalation") if key in kubernetes
    }
    return {"": for_all} | {name: kubernetes[name] for name in SECURITY_CONTEXTS if name in kubernetes}


def _volumes(kubernetes: dict[str, Any]) -> set[str]:
    return {kind for kind, volumes in kubernetes.get("volumes", {}).items() if volumes}


def _capabilities(table: dict[str, Any]) -> set[str]:
    return {*table.get("cap_add", ()), *table.get("capabilities", {}).get("add", ())}
