"""The klamm command."""

import os
import signal
import subprocess
import sys

from ._process import BUNDLED_BINARY


def main() -> None:
    command = [BUNDLED_BINARY, *sys.argv[1:]]
    if sys.platform == "win32":
        # Windows has no exec. Ctrl-C reaches the child too, and it decides when to exit.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    else:
        # Python ignores these two, and exec would pass that on.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execv(BUNDLED_BINARY, command)


if __name__ == "__main__":
    main()
