"""Load and verify every skill of a server with FastMCP's client."""

import argparse
import asyncio
import json
import os
import sys
from dataclasses import asdict, dataclass, field

from fastmcp import Client
from fastmcp.client.transports import ClientTransport, StdioTransport, StreamableHttpTransport
from fastmcp.skills import MCPSkill
from fastmcp.skills.client import SkillsClientExtension


@dataclass
class Report:
    listed: int = 0
    verified: int = 0
    files: int = 0
    failures: list[str] = field(default_factory=list)


def transport_for(target: list[str]) -> ClientTransport:
    first, *args = target
    if first.startswith(("http://", "https://")):
        return StreamableHttpTransport(first)
    return StdioTransport(first, args, env=dict(os.environ), keep_alive=False)


async def verify_skill(client: Client[ClientTransport], listed: MCPSkill) -> int:
    """Return the number of files in the skill."""
    # read_skill would hide a failed skills/get by falling back to a `_manifest` resource.
    entry = await client.get_skill(listed.uri)
    if (entry.frontmatter, entry.resources) != (listed.frontmatter, listed.resources):
        raise ValueError("skills/get and skills/list disagree")
    # This checks each file's size and digest, and the frontmatter.
    skill = await client.read_skill(listed.uri)
    return len(skill.files)


async def survey(transport: ClientTransport, report: Report) -> None:
    async with Client(transport, extensions=[SkillsClientExtension()]) as client:
        skills = await client.list_skills()
        report.listed = len(skills)
        for skill in skills:
            try:
                report.files += await verify_skill(client, skill)
                report.verified += 1
            except Exception as error:
                report.failures.append(f"{skill.uri}: {error}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--expect", type=int, metavar="N", help="the exact number of skills")
    parser.add_argument(
        "--era", choices=["modern"], help="FastMCP has skills in the modern era only"
    )
    parser.add_argument("target", nargs="+", help="a URL, or a stdio command after --")
    args = parser.parse_args()

    report = Report()
    try:
        asyncio.run(survey(transport_for(args.target), report))
    except Exception as error:
        report.failures.append(f"{type(error).__name__}: {error}")
    if args.expect not in (None, report.listed):
        report.failures.append(f"expected {args.expect} skills, listed {report.listed}")
    print(json.dumps(asdict(report), separators=(",", ":")))
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
