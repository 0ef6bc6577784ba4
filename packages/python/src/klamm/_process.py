"""The broker's process, which runs until its standard input is closed."""

import collections
import contextlib
import json
import os
import subprocess
import sys
import threading
from typing import IO, cast

from ._errors import KlammError

BUNDLED_BINARY = os.path.join(os.path.dirname(__file__), "bin", "klamm.exe" if sys.platform == "win32" else "klamm")

_STOP_TIMEOUT_SECONDS = 30
_LOG_LINES_KEPT = 100

# The pipe of a process that was garbage collected would close, and stop a broker whose address is still in use.
_running: set["Process"] = set()


class Process:
    def __init__(self, flags: list[str]) -> None:
        binary = os.environ.get("KLAMM_BINARY") or BUNDLED_BINARY
        pipe = subprocess.PIPE
        try:
            # Unbuffered, because the interpreter cannot exit or fork cleanly while a daemon thread holds a buffer's lock.
            self._popen = subprocess.Popen([binary, "serve", "--managed", *flags], bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe)
        except OSError as error:
            raise KlammError(f"cannot run {binary}: {error.strerror}") from error
        self._stdin = cast(IO[bytes], self._popen.stdin)
        _running.add(self)
        self.pid = self._popen.pid
        self._log_tail: collections.deque[str] = collections.deque(maxlen=_LOG_LINES_KEPT)
        self._log_thread = threading.Thread(target=self._copy_log, name="klamm-log", daemon=True)
        self._log_thread.start()

    def await_ready(self) -> dict[str, str]:
        """Returns the addresses that the broker prints once it serves clients."""
        try:
            with cast(IO[bytes], self._popen.stdout) as stdout:
                line = stdout.readline()
            if line:
                return cast(dict[str, str], json.loads(line))
        except BaseException:
            self.stop()
            raise
        self.stop()
        raise KlammError("".join(self._log_tail).strip() or f"klamm exited with status {self._popen.returncode} before it was ready")

    def stop(self) -> None:
        if self not in _running:
            return
        self._stdin.close()
        try:
            self._popen.wait(_STOP_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self._popen.kill()
            self._popen.wait()
        self._log_thread.join()
        _running.discard(self)

    def _copy_log(self) -> None:
        with cast(IO[bytes], self._popen.stderr) as log:
            for raw in log:
                line = raw.decode(errors="replace")
                self._log_tail.append(line)
                # The pipe must be drained even if a test has closed or replaced sys.stderr.
                with contextlib.suppress(AttributeError, OSError, ValueError):
                    sys.stderr.write(line)


def _disown_after_fork() -> None:
    """A forked child neither keeps its parent's brokers alive nor stops them."""
    for process in _running:
        process._stdin.close()
    _running.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_after_fork)
