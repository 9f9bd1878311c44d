"""Measures what skills add to a host's first request, served and on disk."""

import subprocess
from pathlib import Path

from hosts import skills
from hosts.conversation import HERE, NODE_BIN
from hosts.workspace import Workspace

COUNTS = (20, 200, 1500)
METHOD = """\
Tokens that the skills add to the host's first request: every key and value in it, counted with the
o200k_base encoding, less the same count with no skills and no server. A model's own count differs.
"""


def print_table(workspaces: list[Workspace]) -> None:
    columns = [f"{count:,} {kind}" for count in COUNTS for kind in ("served", "on disk")]
    print(f"| Host | {' | '.join(columns)} |")
    print("|---|" + "---:|" * len(columns))
    for workspace in workspaces:
        cells = " | ".join(f"{tokens:,}" for tokens in measure(workspace))
        print(f"| {workspace.host.name} | {cells} |")
    print(f"\n{METHOD}", end="")


def measure(workspace: Workspace) -> list[int]:
    baseline = first_request_tokens(workspace, "no-skills", [])
    added = []
    for count in COUNTS:
        root = workspace.scratch / f"skills-{count}"
        skills.write_generated(root, count)
        added.append(first_request_tokens(workspace, f"served-{count}", [root]) - baseline)
        name = f"on-disk-{count}"
        skills.write_generated(workspace.project(name) / workspace.host.skills_folder, count)
        added.append(first_request_tokens(workspace, name, []) - baseline)
    return added


def first_request_tokens(workspace: Workspace, name: str, roots: list[Path]) -> int:
    with workspace.converse(name, roots) as talk:
        text = flatten(talk.first_request)
    counter = [NODE_BIN / "node", HERE.parent / "typescript/count-tokens.ts"]
    return int(subprocess.check_output(counter, input=text.encode()))


def flatten(value: object) -> str:
    """The keys and values of JSON, without the quotes and escapes that a model never sees."""
    if isinstance(value, dict):
        return "\n".join(f"{key}: {flatten(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(map(flatten, value))
    return str(value)
