"""What a step is told by the runner, and what it tells the runner."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any


class Failure(Exception):
    """Why the action cannot go on, in words for the job's log."""


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def annotate(level: str, message: str) -> None:
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level}::{escaped}", flush=True)


def append(variable: str, text: str) -> None:
    """Add to one of the files through which a step talks to the runner."""
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"{text}\n")


def pull_request() -> dict[str, Any] | None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text(encoding="utf-8"))
    found: dict[str, Any] | None = event.get("pull_request")
    return found


def child_environment() -> dict[str, str]:
    """The engine runs the pull request's code, which has no use for the token."""
    return {name: value for name, value in os.environ.items() if name != "INPUT_TOKEN"}
