"""Runs a stdio server, and records its environment and messages: tap.py FOLDER COMMAND..."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO


def copy(source: IO[bytes], target: IO[bytes], record: Path) -> None:
    with record.open("ab", buffering=0) as file, target:
        for line in source:
            file.write(line)
            target.write(line)
            target.flush()


def main() -> None:
    records = Path(sys.argv[1])
    started = {"cwd": str(Path.cwd()), "env": dict(os.environ)}
    (records / "server-env.json").write_text(json.dumps(started, indent=2))
    with (records / "server.log").open("ab") as log:
        server = subprocess.Popen(
            sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
        )
    assert server.stdin and server.stdout
    requests = (sys.stdin.buffer, server.stdin, records / "to-server.jsonl")
    threading.Thread(target=copy, args=requests, daemon=True).start()
    copy(server.stdout, sys.stdout.buffer, records / "from-server.jsonl")
    # An ordinary exit would wait for the thread that is still reading standard input.
    os._exit(server.wait())


if __name__ == "__main__":
    main()
