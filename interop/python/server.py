"""Serve a folder of skills with FastMCP."""

import argparse
import asyncio
import socket
import sys
from pathlib import Path

from fastmcp import FastMCP
from fastmcp.skills.provider import SkillsDirectoryProvider


def serve_http(server: FastMCP, port: int) -> None:
    with socket.create_server(("127.0.0.1", port)) as listener:
        host, port = listener.getsockname()
        print(f"listening on http://{host}:{port}/mcp", file=sys.stderr)
        asyncio.run(
            server.run_http_async(
                show_banner=False, host=host, port=port, log_level="warning", sockets=[listener]
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of skills")
    parser.add_argument(
        "--port", type=int, help="serve Streamable HTTP on this loopback port; 0 takes a free one"
    )
    args = parser.parse_args()

    server = FastMCP("fastmcp-peer", providers=[SkillsDirectoryProvider(args.folder)])
    if args.port is None:
        server.run(show_banner=False, log_level="warning")
    else:
        serve_http(server, args.port)


if __name__ == "__main__":
    main()
