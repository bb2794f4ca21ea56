"""Background processes that cannot outlive the sandbox."""

import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

# The shell leaves a watcher on its standard input and becomes the command. When that pipe closes, even because
# the sandbox was killed outright, the watcher kills the command's process group.
_LIFELINE = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-'


class Process:
    """A command in a session of its own, out of reach of the terminal's Ctrl-C, with its output in a file."""

    def __init__(self, command: Sequence[str], log: Path, env: Mapping[str, str], cwd: Path | None = None) -> None:
        self.log = log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _LIFELINE, "sh", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=env,
                cwd=cwd,
                start_new_session=True,
            )
        self.pid = self._process.pid

    def exit_code(self) -> int | None:
        """None while the command runs. A signal counts as 128 plus its number, as it does in a container."""
        code = self._process.poll()
        return 128 - code if code and code < 0 else code

    def tail(self, lines: int) -> str:
        return "".join(self.log.read_text(errors="replace").splitlines(keepends=True)[-lines:])

    def interrupt(self) -> None:
        """Send the signal that Ctrl-C sends."""
        self._process.send_signal(signal.SIGINT)

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.kill()
        self._process.wait()
