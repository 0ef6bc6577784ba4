"""Puts one platform's binary into the wheel, and tags the wheel for that platform."""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = Path(os.environ["WHEEL_BINARY"])
        build_data["force_include"][str(binary)] = f"klamm/bin/{binary.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{os.environ['WHEEL_PLATFORM']}"
