"""Gives each conversation a folder to work in, a server, and a place for its records."""

import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from hosts.conversation import Conversation, converse
from hosts.setups.base import Host, Server


@dataclass(frozen=True)
class Workspace:
    host: Host
    skillwire: Path
    scratch: Path
    records: Path

    @property
    def cache(self) -> Path:
        return self.scratch / "cache"

    def project(self, name: str) -> Path:
        """The folder in which the conversation of this name starts."""
        return self.scratch / name / "project"

    def converse(
        self, name: str, roots: list[Path], arguments: list[str] | None = None
    ) -> AbstractContextManager[Conversation]:
        """Starts the host with a server of these roots, or with no server if there are none."""
        command = [str(self.skillwire), "serve", *map(str, roots)]
        server = Server(command, {"SKILLWIRE_CACHE_DIR": str(self.cache)}) if roots else None
        shutil.rmtree(self.records / name, ignore_errors=True)
        arguments = arguments or self.host.message("Hello.")
        return converse(self.host, self.scratch / name, self.records / name, server, arguments)
