"""Runs the checks, or measures tokens. interop/checks/hosts.sh starts it, with only loopback."""

import argparse
import sys
from pathlib import Path

from hosts import tokens
from hosts.conversation import CheckError
from hosts.scenario import Scenario
from hosts.setups.claude import Claude
from hosts.setups.codex import Codex
from hosts.setups.gemini import GeminiCli
from hosts.setups.opencode import Opencode
from hosts.workspace import Workspace

HOSTS = {host.name: host for host in (Claude(), Codex(), GeminiCli(), Opencode())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=("check", "tokens"))
    parser.add_argument("hosts", nargs="+", choices=HOSTS)
    for option in ("--skillwire", "--scratch", "--records"):
        parser.add_argument(option, type=Path, required=True)
    args = parser.parse_args()
    workspaces = [
        Workspace(
            HOSTS[name],
            args.skillwire.absolute(),
            args.scratch.resolve() / name,
            args.records.resolve() / name,
        )
        for name in args.hosts
    ]
    if args.mode == "tokens":
        tokens.print_table(workspaces)
        return 0

    scenarios = [Scenario(workspace) for workspace in workspaces]
    for scenario in scenarios:
        scenario.run()
    if any(scenario.failures for scenario in scenarios):
        print(f"The recorded requests are in {args.records}")
        return 1
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CheckError as error:
        sys.exit(str(error))
