"""What jobs relied on that no setting spells out: Docker, objects in their namespace, Arm nodes and addresses."""

import re

from warmfleet.commands.importer.notes import Notes
from warmfleet.config.nested import Table, dig, walk
from warmfleet.config.toml_keys import KUBERNETES, VOLUME_KINDS
from warmfleet.fleet import node_labels
from warmfleet.fleet.model import Fleet

_IN_PATCH = re.compile(r"(?i)secret|configMap|claimName")
_CERTIFICATES = "/certs/client"
_USES_DOCKER = re.compile(rf"\bdind\b|^DOCKER_(?:HOST=tcp:|TLS_CERTDIR=)|^{_CERTIFICATES}")
# `docker: true` would clash with a daemon or a client that is set up in another way.
_OWN_DOCKER = re.compile(
    r"^/etc/docker|^/certs/?$|--mtu|--registry-mirror|^DOCKER_(?:HOST=(?!tcp://docker:2376$)|TLS_CERTDIR=(?!/certs$))"
)
# This matches the words for Arm, its processors, and the machine families that have them in each cloud.
_ARM = re.compile(
    r"(?<![a-z])(?<!non-)(?<!no-)(?:arm(?:64|v8)?|aarch64|ampere|altra|axion|graviton\d?|t2a|[cn]4a)(?![a-z\d])"
    r"|^[cmrt]\dg[den]*(?:\.|$)|^standard_[de]\d+pl?d?s_",
    re.IGNORECASE,
)
_ARM_HELPER = re.compile(r"\b(arm|arm64|aarch64)\b[^/]*$")
# A host of one word is a Service in the same namespace, unless it is the pod itself or one of the job's services.
_LOCAL_HOST = r"(?<=://)(?<!s3://)(?<!gs://)(?!localhost\b|docker\b)[a-z][\w-]*(?![\w.@${-]|:\D)"
_CLUSTER_HOST = (
    r"(?<![\w.-])\w[\w.-]{0,250}\.(?:svc(?![\w-])|local(?![\w.-]))|(?<=//)[\w-]+\.[\w-]{4,}(?=:\d)"
    r"|(?<![\w.])(?:10\.\d+|172\.(?:1[6-9]|2\d|3[01])|192\.168)\.\d+\.\d+"
)


def docker(runner: Table, notes: Notes, *, privileged: bool, gke: bool) -> bool:
    """Whether the runner gets `docker: true`. On the old cluster, Docker goes on working as it was set up."""
    volumes = runner["kubernetes"].get("volumes", {})
    if gke and volumes.get("host_path"):
        volumes["host_path"] = [each for each in volumes["host_path"] if "docker.sock" not in str(each)]
        fix = "GKE's nodes have no Docker socket, so a mount of one is left out. For image builds, set docker: true."
        notes.to_do(f"{KUBERNETES}.volumes.host_path", "expects paths that new nodes may lack.", fix)
    texts = [value for _, value in walk(runner) if isinstance(value, str)]
    is_seen = any(map(_USES_DOCKER.search, texts))
    gains = "the daemon's MTU, a Docker Hub mirror, and room for the daemon in the slot"
    if privileged and gke and is_seen and not any(map(_OWN_DOCKER.search, texts)):
        for kind, mounts in volumes.items():
            volumes[kind] = [each for each in mounts if each.get("mount_path", "").rstrip("/") != _CERTIFICATES]
        fix = "Drop any --mtu or --registry-mirror from your jobs' docker:dind service: Docker refuses one given twice."
        notes.to_do("docker", f"is on, as jobs run Docker-in-Docker. It sets {_CERTIFICATES}, {gains}.", fix)
        return True
    if privileged and (gke or is_seen):
        fix = "Set docker: true, and remove any DOCKER_ variables and any mounts of /certs and /etc/docker."
        notes.to_do("docker", f"is off, so jobs that run Docker-in-Docker do not get {gains}.", fix)
    return False


def namespace(kubernetes: Table, name: str, notes: Notes) -> None:
    """Jobs move to a namespace of their own, where nothing that they mounted or pulled with exists yet."""
    needs = [f"Secret {secret}" for secret in kubernetes.get("image_pull_secrets", [])]
    for kind, volumes in kubernetes.get("volumes", {}).items():
        needs += [f"{VOLUME_KINDS[kind]} {each.get('name')}" for each in volumes if kind in VOLUME_KINDS]
        classes = (dig(each, "volume_attributes.secretProviderClass") for each in volumes)
        needs += [f"SecretProviderClass {each}" for each in classes if each]
    if any(_IN_PATCH.search(each["patch"]) for each in kubernetes.get("pod_spec", ())):
        needs.append("the objects that pod_spec names")
    if needs:
        cause = f"its jobs expect {', '.join(dict.fromkeys(needs))} in their namespace."
        fix = f"Create them there after the first deploy.\nSee: kubectl get ns -l warmfleet/runner={name}"
        notes.about(name, among=1).to_do(f"runners.{name}", cause, fix)
    kubernetes.pop("namespace", None)
    cause = "jobs run in a new namespace for each runner, with its own network policy and Pod Security level."
    notes.changed(f"{KUBERNETES}.namespace", cause, "The old one's quotas, network policies and Secrets stay behind.")


def hold_to_arm(stack: Table, fleet: Fleet, notes: Notes, *, gke: bool) -> None:
    """Adds Kubernetes' own label for Arm to each runner that reached Arm nodes in another way."""
    for name, runner in fleet.runners.items():
        signs = [key for key, values in runner.placement.asked_for.items() if _means_arm(key, values)]
        if helper := _ARM_HELPER.search(runner.helper_image):
            # The old nodes may have 32-bit Arm processors, on which a helper for plain `arm` goes on working.
            signs = [*signs, "helper_image"] if gke or helper[1] != "arm" else []
        if signs and runner.arch != "arm64" and runner.placement.allows(node_labels.ARCH, "arm64"):
            stack["runners"][name]["nodeSelector"][node_labels.ARCH] = "arm64"
            cause = f"says that jobs ran on Arm, so the runner now selects {node_labels.ARCH}=arm64."
            fix = "If they did not, remove that selector. If helper_image is pinned, it must be an arm64 build."
            notes.about(name, among=len(fleet.runners)).to_do(signs[0], cause, fix)


def _means_arm(key: str, values: list[str]) -> bool:
    """Whether each value names Arm. Beside a value such as `true` or a generation's number, the key must."""
    words = [key if re.fullmatch(r"|true|[1-9]", value) else value for value in values or [""]]
    return all(map(_ARM.search, words)) and not re.search("gpu|nvidia", key)  # Ampere is also the name of a GPU


def check_addresses(fleet: Fleet, notes: Notes, *, gke: bool) -> None:
    """Jobs and the manager leave their namespace and, with `gke`, their cluster. Some addresses stay behind."""
    private = re.compile(f"{_LOCAL_HOST}|{_CLUSTER_HOST}" if gke else _LOCAL_HOST)
    fix = "Give an address that the new cluster can reach." if gke else "Write it as SERVICE.NAMESPACE.svc."
    shared: Table = {"gitlabUrl": fleet.stack.gitlab_url, "images": fleet.stack.images.plain()}
    shared["manager"] = fleet.manager.settings.model_dump(by_alias=True, include={"env", "host_aliases"})
    for name, runner in fleet.runners.items():
        for keys, value in walk(shared | {"image": runner.image, "runners": runner.extra}):
            # The hosts in NO_PROXY are only compared with others, and never called.
            if not isinstance(value, str) or "=no_proxy=" in f"={keys[-1]}={value}".lower():
                continue
            if host := private.search(f"https://{value}" if keys[-1] == "ServerAddress" else value):
                cause = f"names {host[0]}, which may exist only in the old {'cluster' if gke else 'namespace'}."
                notes.about(name, among=len(fleet.runners)).to_do(".".join(keys), cause, fix)
