"""The gemmsmith command."""

import os
import signal
import sys

from gemmsmith._native import PREFIX


def main() -> None:
    # Python ignores it, and the command and the programs that it starts would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(PREFIX / "bin" / "gemmsmith", ["gemmsmith", *sys.argv[1:]])


if __name__ == "__main__":
    main()
