"""Following a list of Kubernetes objects on a thread of its own, through lost connections and a busy server."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from queue import Queue
from typing import Any, NamedTuple
from urllib.parse import quote

from ..api import JSON, METADATA, METADATA_LIST, Api, ApiError

WATCH_SECONDS = 45  # a connection that has died without a word is noticed soon after this
GRACE_SECONDS = 30  # a watch that resumes has missed nothing, so a short break is no gap
PAUSES = (1, 2, 4, 8, 15)  # after each failure in a row
# A pipeline's author can make a pod as large as Kubernetes allows, so few are in memory at once.
_PODS_A_PAGE, _METADATA_A_PAGE = 8, 200
_listing = threading.Lock()  # so that only one follower at a time holds a page

Inbox = Queue[Callable[[], None]]


class Source(NamedTuple):
    path: str  # with a query
    reduce: Callable[[Any], Any]  # keeps the little that is needed of an object
    tell: Callable[[str, Any, float], None]  # gets a uid, what is kept of the object or None, and the time
    only_metadata: bool = False


class Follower:
    """Follows one source. Calls to `tell` go through the inbox, and run in order on the thread that empties it."""

    def __init__(self, api: Api, source: Source, inbox: Inbox, known: Iterable[str] = (), since: float = 0) -> None:
        """`known` are the objects that existed at the time `since`."""
        self.trouble = ""
        self._api, self._source, self._inbox = api, source, inbox
        self._known, self._heard = set(known), since
        self._version = ""  # the resourceVersion to watch from, or nothing if a list must come first
        self._lost_at = -math.inf  # when the connection broke: infinitely long ago at first, and never while it works

    def start(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    def is_current(self, now: float) -> bool:
        return now - self._lost_at < GRACE_SECONDS

    def _follow(self) -> None:
        failures = 0
        while True:
            try:
                if not self._version:
                    self._list()
                # A watch with no events is known to work only once it ends, so the first after a failure is short.
                self._watch(1 if failures else WATCH_SECONDS)
                failures = 0
            except Exception as error:  # this thread must never end
                if not isinstance(error, ApiError) or error.status == 410:  # 410 says that the version is too old
                    self._version = ""
                self._inbox.put(partial(self._lost, str(error), time.time()))
                time.sleep(PAUSES[min(failures, len(PAUSES) - 1)] * random.uniform(0.5, 1))
                failures += 1

    def _list(self) -> None:
        accept, size = (METADATA_LIST, _METADATA_A_PAGE) if self._source.only_metadata else (JSON, _PODS_A_PAGE)
        found: dict[str, Any] = {}
        more = ""
        while True:
            with _listing:
                page = self._api.get(f"{self._source.path}&limit={size}&continue={quote(more)}", accept)
                found |= {each["metadata"]["uid"]: self._source.reduce(each) for each in page.pop("items") or ()}
            if not (more := page["metadata"].get("continue", "")):
                break
        for uid in self._known - found.keys():
            self._tell(uid, None, self._heard)
        for uid, kept in found.items():
            self._tell(uid, kept, time.time())
        self._version = page["metadata"]["resourceVersion"]
        self._in_touch()

    def _watch(self, seconds: int) -> None:
        query = f"watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={self._version}"
        for event in self._api.watch(f"{self._source.path}&{query}", METADATA if self._source.only_metadata else JSON):
            kind, thing = event["type"], event.pop("object")
            if kind == "ERROR":
                raise ApiError(f"the watch ended: {thing.get('message')}", thing.get("code"))
            if kind != "BOOKMARK":
                self._tell(thing["metadata"]["uid"], self._source.reduce(thing), time.time())
            if kind == "DELETED":
                self._tell(thing["metadata"]["uid"], None, time.time())
            self._version = thing["metadata"]["resourceVersion"]
            del thing  # It may be large, and the next event may be long in coming.
            self._in_touch()
        self._in_touch()

    def _tell(self, uid: str, kept: Any, at: float) -> None:
        if kept is None:
            self._known.discard(uid)
        else:
            self._known.add(uid)
        self._inbox.put(partial(self._source.tell, uid, kept, at))

    def _in_touch(self) -> None:
        self._heard = time.time()
        self._inbox.put(self._found)

    def _found(self) -> None:
        self.trouble, self._lost_at = "", math.inf

    def _lost(self, trouble: str, at: float) -> None:
        self.trouble, self._lost_at = trouble, min(self._lost_at, at)
