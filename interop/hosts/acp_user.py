"""Plays a user who says hello and consents to each call: acp_user.py COMMAND...

The command is a host that speaks the Agent Client Protocol, as it would to an editor.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def send(host: subprocess.Popen[str], **message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=host.stdin, flush=True)


def ask(host: subprocess.Popen[str], method: str, **params: object) -> dict[str, Any]:
    send(host, id=method, method=method, params=params)
    for line in host.stdout or ():
        message = json.loads(line)
        if message.get("method") == "session/request_permission":
            print(f"consented to: {message['params']['toolCall'].get('title')}", flush=True)
            once = next(o for o in message["params"]["options"] if o["kind"] == "allow_once")
            outcome = {"outcome": "selected", "optionId": once["optionId"]}
            send(host, id=message["id"], result={"outcome": outcome})
        elif message.get("id") == method:
            if "error" in message:
                sys.exit(f"{method} failed: {message['error']}")
            return dict(message["result"])
    sys.exit(f"the host did not answer {method}")


def main() -> None:
    host = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    ask(host, "initialize", protocolVersion=1, clientCapabilities={})
    session = ask(host, "session/new", cwd=str(Path.cwd()), mcpServers=[])["sessionId"]
    ask(host, "session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Hello."}])


if __name__ == "__main__":
    main()
