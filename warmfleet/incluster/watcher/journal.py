"""Writing the history: the newest page grows in memory, and is saved whole every few seconds."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from .. import history
from ..api import METADATA, Api
from ..history import Deploy, Job, Level, Page, Span

# A page is full at the first of these.
PAGE_JOBS, PAGE_BYTES, PAGE_SECONDS = 5_000, 200 * 1024, 86_400
_MOST_UNFINISHED = 1_500  # with the longest names, a page then stays within a ConfigMap's 1 MiB
_MOST_UNSAVED = 8  # pages, while the API refuses them
_BUSY_SECONDS, _QUIET_SECONDS = 10, 60  # between saves
_LONGEST_SILENCE = 60  # seconds between two notes of the levels; any more begins a new span


class Journal:
    def __init__(self, api: Api, namespace: str) -> None:
        self.page = Page(0)
        self._api, self._path = api, f"/api/v1/namespaces/{namespace}/configmaps"
        self._levels: dict[tuple[str, str], int] = {}
        self._open_spans: dict[str, int] = {}  # by runner, as an index into the page's spans
        self._unsaved: dict[int, Any] = {}  # packed pages, by number
        self._packed_at = 0.0
        self._jobs_changed = False

    def restore(self, pages: int) -> Iterator[Page]:
        """The last few pages that can be read, oldest first. Afterwards, the newest of them is being added to."""
        stored = (self._api.find(f"{self._path}/{history.name_of(n)}", METADATA) for n in range(history.PAGES))
        numbers = sorted({history.number_of(each) for each in stored if each} - {-1})
        for number in numbers[-pages:]:
            try:
                self.page = history.unpack(self._api.find(f"{self._path}/{history.name_of(number)}"))
            except history.DamagedError as error:
                print(f"{history.name_of(number)} cannot be read, and is left out: {error}", flush=True)
                self.page, self._levels = Page(number + 1), {}
            else:
                self._levels = {(level.kind, level.of): level.value for level in self.page.levels}
                yield self.page

    def note_deploy(self, now: float, setup: str) -> None:
        if not self.page.deploys or self.page.deploys[-1].setup != setup:
            self.page.deploys.append(Deploy(int(now), setup))

    def note_job(self, job: Job) -> None:
        self._jobs_changed = True
        if job.ended is not None:
            self.page.jobs.append(job)

    def note_levels(self, now: float, seen: Iterable[str], levels: Mapping[tuple[str, str], int]) -> None:
        """`seen` are the runners that are in sight, whose spans go on. A level that is no longer given is zero."""
        at, spans, before = int(now), self.page.spans, self._open_spans
        self._open_spans = {}
        for runner in seen:
            if runner in before and at - spans[before[runner]].until <= _LONGEST_SILENCE:
                spans[before[runner]] = spans[before[runner]]._replace(until=at)
                self._open_spans[runner] = before[runner]
            else:
                self._open_spans[runner] = len(spans)
                spans.append(Span(runner, at, at))
        for key, value in {**dict.fromkeys(self._levels, 0), **levels}.items():
            if self._levels.get(key) != value:
                self.page.levels.append(Level(at, *key, value))
        self._levels = dict(levels)

    def is_due(self, now: float) -> bool:
        return now - self._packed_at >= (_BUSY_SECONDS if self._jobs_changed or self._unsaved else _QUIET_SECONDS)

    def save(self, now: float, unfinished: Mapping[str, Job]) -> None:
        page = self.page
        page.unfinished = dict(islice(unfinished.items(), _MOST_UNFINISHED))
        self._unsaved[page.number] = packed = history.pack(page)
        self._unsaved.pop(page.number - _MOST_UNSAVED, None)
        self._packed_at, self._jobs_changed = now, False
        size = len(packed["binaryData"]["past"]) * 3 // 4  # without its base64
        age = now - page.spans[0].since if page.spans else 0
        if len(page.jobs) >= PAGE_JOBS or size >= PAGE_BYTES or age >= PAGE_SECONDS:
            self._turn_page(int(now))
        # The newest goes first, so that one page which is always refused holds no later one back.
        for number in sorted(self._unsaved, reverse=True):
            self._api.apply(f"{self._path}/{history.name_of(number)}", self._unsaved[number])
            del self._unsaved[number]

    def _turn_page(self, at: int) -> None:
        going_on = [self.page.spans[index] for index in self._open_spans.values()]
        self.page = Page(
            self.page.number + 1,
            levels=[Level(at, *key, value) for key, value in self._levels.items()],
            spans=[span._replace(since=span.until) for span in going_on],
            deploys=self.page.deploys[-1:],
        )
        self._open_spans = {span.runner: index for index, span in enumerate(going_on)}
