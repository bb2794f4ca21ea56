"""Setting a runner's count of pause pods."""

from collections.abc import Callable

from .api import Api, ApiError

_TRIES = 8


def scale_path(namespace: str) -> str:
    return f"/apis/apps/v1/namespaces/{namespace}/deployments/pause/scale"


def set_count(api: Api, namespace: str, decide: Callable[[int], int]) -> int:
    """Set the count to `decide(was)`, and return what it was.

    `decide` reads the claims, and whoever changes a claim saves it before setting the count. So if a claim changes
    meanwhile, either this write conflicts and the count is decided again, or the other write comes last.
    """
    tries = 0
    while True:
        tries += 1
        scale = api.get(scale_path(namespace))
        was: int = scale["spec"].get("replicas", 0)
        if (pods := decide(was)) == was:
            return was
        # A change of the Deployment's status conflicts too, so the last try writes without checking the version.
        unchanged = {"resourceVersion": scale["metadata"]["resourceVersion"]} if tries < _TRIES else {}
        try:
            api.patch(scale_path(namespace), {"metadata": unchanged, "spec": {"replicas": pods}})
            return was
        except ApiError as error:
            if error.status != 409 or not unchanged:
                raise
