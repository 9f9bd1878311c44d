"""The `skillz` command, which starts the Skillwire binary under that name."""

import os
import signal
import sys
from importlib.metadata import files


def skillz() -> None:
    installed = files("skillwire") or []
    script = next(file for file in installed if file.name in ("skillwire", "skillwire.exe"))
    binary, arguments = str(script.locate()), ["skillz", *sys.argv[1:]]
    if os.name != "nt":
        os.execv(binary, arguments)

    # Windows cannot replace a process. Its console sends Ctrl-C to the child too.
    import subprocess

    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(arguments, executable=binary))
