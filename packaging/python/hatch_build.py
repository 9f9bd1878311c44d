"""Puts a binary that is already built into the wheel, so that every package holds the same one."""

import os
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

TOP = Path(__file__).resolve().parents[2]


class Readme(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        text = (TOP / "README.md").read_text(encoding="utf-8")
        metadata["readme"] = {"content-type": "text/markdown", "text": text}


# The number of its type arguments differs between versions of Hatchling.
class Binary(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = Path(os.environ.get("SKILLWIRE_BINARY", ""))
        if not binary.is_file():
            raise SystemExit(
                "set SKILLWIRE_BINARY to the binary's full path, or run packaging/build"
            )
        this_machine = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = "py3-none-" + (
            os.environ.get("SKILLWIRE_WHEEL_PLATFORM") or this_machine
        )
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(binary): binary.name}
        build_data["extra_metadata"] = {str(path): path.name for path in TOP.glob("LICENSE-*")}
