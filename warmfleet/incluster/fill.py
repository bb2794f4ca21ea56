"""Writes the manager's config.toml with its secrets filled in, since GitLab Runner reads a cache's key nowhere else.

With `--follow` it does so again whenever the kubelet has updated a Secret, and the manager then reloads the file.

    python -m incluster.fill TEMPLATE SECRETS_DIR OUTPUT [--follow]
"""

import json
import re
import signal
import sys
import time
from pathlib import Path

FOLLOW_SECONDS = 5
_BLANK = re.compile(r'(?<= = )"<secret (\w+)>"$', re.MULTILINE)


def blank(name: str) -> str:
    """What stands for a secret in the template. A `${NAME}` would not do, as jobs' own variables are written so."""
    return f"<secret {name}>"


def is_blank(text: str) -> bool:
    """Whether a string of config.toml would be taken for a blank, and filled in."""
    return bool(_BLANK.search(f' = "{text}"'))


def blanks(template: str) -> list[str]:
    return sorted(set(_BLANK.findall(template)))


def fill(template: Path, secrets: Path, output: Path) -> bool:
    """Write the output and say whether it changed. It is replaced at one stroke, so the manager never reads half."""

    def as_toml(found: re.Match[str]) -> str:
        return json.dumps((secrets / found[1]).read_text("utf-8").strip(), ensure_ascii=False)

    text = _BLANK.sub(as_toml, template.read_text("utf-8"))
    if output.exists() and output.read_text("utf-8") == text:
        return False
    draft = output.with_suffix(".new")
    draft.write_text(text, "utf-8")
    draft.replace(output)
    return True


def follow(template: Path, secrets: Path, output: Path) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # A container's first process has no default handler.
    while True:
        try:
            if fill(template, secrets, output):
                print("A secret has changed, and the manager now has it.", flush=True)
        except (OSError, UnicodeError) as error:
            print(f"A secret cannot be read ({type(error).__name__}), so the manager keeps what it has.", flush=True)
        time.sleep(FOLLOW_SECONDS)


if __name__ == "__main__":
    paths = map(Path, sys.argv[1:4])
    if "--follow" in sys.argv:
        follow(*paths)
    else:
        fill(*paths)
