"""What the import tells its user, with no secret in it."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from warmfleet import credentials
from warmfleet.config.nested import walk
from warmfleet.errors import Problem, Refusal, refuse
from warmfleet.text import wrapping

# This stands for a value that the file does not hold. It is valid as a label, an image or a context, but names none.
PLACEHOLDER = "CHANGE-ME"
MAX_NOTES = 3000
MAX_SECRETS = 1000
_HEADINGS = TO_DO, CHANGED, LEFT_OUT, WARNINGS = "To do", "Changed", "Left out", "Warnings from `warmfleet plan`"


@dataclass(frozen=True)
class Notes:
    """The notes of one import. A copy made by `about` or `replace` adds to the same entries and secrets."""

    secrets: credentials.Known = field(default_factory=credentials.Known)
    entries: list[tuple[str, str, Problem]] = field(default_factory=list)  # each with its heading and its subject
    subject: str = ""
    renamed: dict[str, str] = field(default_factory=dict)  # the starts of paths, and what to show for each

    def about(self, subject: str, *, among: int) -> "Notes":
        """Notes that name the runner or release that they are about, unless `among` says that it is the only one."""
        return replace(self, subject=subject if among > 1 else "")

    def to_do(self, path: str, cause: str, fix: str = "") -> None:
        self.add(TO_DO, Problem(path, cause, fix))

    def changed(self, path: str, cause: str, fix: str = "") -> None:
        self.add(CHANGED, Problem(path, cause, fix))

    def left_out(self, path: str, cause: str, fix: str = "") -> None:
        self.add(LEFT_OUT, Problem(path, cause, fix))

    def add(self, heading: str, problem: Problem) -> None:
        if len(self.entries) == MAX_NOTES:
            raise refuse(f"The import has over the limit of {MAX_NOTES:,} notes.", "Is it the right file?")
        cause = f"{problem.cause} [{problem.code}]" if problem.code else problem.cause
        self.entries.append((heading, self.subject, Problem(self._shown(problem.path), cause, problem.fix)))

    def stop(self, path: str, cause: str, fix: str) -> Refusal:
        """A refusal, for a setting that has no honest translation."""
        return refuse(cause, fix, at=_place([self._shown(path)], [self.subject]))

    def report(self) -> str:
        """The notes under their headings. Each reason is given once, for all the settings and runners that share it."""
        paths: dict[tuple[str, str, str, str], dict[str, None]] = defaultdict(dict)
        for heading, subject, problem in self.entries:
            paths[heading, problem.cause, problem.fix, subject][problem.path] = None
        subjects: dict[tuple[str, str, str, tuple[str, ...]], list[str]] = defaultdict(list)
        for (heading, cause, fix, subject), each in paths.items():
            subjects[heading, cause, fix, tuple(each)].append(subject)
        sections: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
        for (heading, cause, fix, places), whose in subjects.items():
            # A note is redacted before it is wrapped, because a line break could split a secret.
            note = self.redacted(Problem(_place(list(places), whose), cause, fix))
            sections[heading] += wrapping.problem(note, "- ", "  ")
        return "\n\n".join("\n".join([f"{heading}:", *lines]) for heading, lines in sections.items() if lines)

    def learn_secrets(self, document: Any) -> None:
        """Remembers each secret in the document, whether it is a setting or a variable."""
        for keys, value in walk(document):
            name = keys[-1] if keys else ""
            if isinstance(value, dict):  # it may be a variable, as Kubernetes lists them
                name, value = str(value.get("name")), value.get("value")
            elif isinstance(value, str) and name.lower() == "environment":
                name, _, value = value.partition("=")
            if isinstance(value, str):
                self.secrets.learn(name, value)
            if len(self.secrets) > MAX_SECRETS:
                raise refuse(f"The file has over the limit of {MAX_SECRETS:,} secrets.", "Import it in parts.")

    def redacted(self, problem: Problem) -> Problem:
        path, cause, fix = map(self.secrets.redacted, (problem.path, problem.cause, problem.fix))
        return replace(problem, path=path, cause=cause, fix=fix)

    def _shown(self, path: str) -> str:
        return next((new + path.removeprefix(old) for old, new in self.renamed.items() if path.startswith(old)), path)


def _place(paths: list[str], subjects: list[str]) -> str:
    whose = ", ".join(filter(None, subjects))
    return ", ".join(paths) + (f" ({whose})" if whose else "")
