#!/usr/bin/env python3
"""The steps of action.yml: install a release, run it, and keep one pull request comment current.

It is told everything through the environment, and starts no shell.
"""

from __future__ import annotations

import itertools
import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from gate import history, release, web
from gate.comments import Comments
from gate.runner import Failure, annotate, append, child_environment, given, pull_request

SAFE, COULD_NOT_RUN, NEEDS_A_PERSON = 0, 1, 2
# GitHub takes 65,536 characters, and the comment has a few lines besides the report.
MAX_REPORT_BYTES = 62_000
MAX_LABEL_CHARACTERS = 200
NO_VERDICT = "### ⏳ tfmoved has no verdict for this commit\n\nIts job is under way, was stopped or did not run.\n"
FAILED = "### ❌ tfmoved could not run\n\nThe job's log says why.\n"


@dataclass(frozen=True)
class Outcome:
    status: int
    report: str


def arguments(pull: dict[str, Any] | None) -> list[str]:
    command = given("command")
    if command not in ("verify", "lint", "envs"):
        raise Failure(f"the input `command` is {command!r}; write verify, lint or envs")
    if given("comment") not in ("true", "false"):
        raise Failure(f"the input `comment` is {given('comment')!r}; write true or false")
    try:
        words = shlex.split(given("args"))
    except ValueError as error:
        raise Failure(f"the input `args` cannot be split into words: {error}") from error
    if not words and not given("directory") and command != "lint":
        words = ["--recursive"] if command == "verify" else []
        # Without a pull request there is nothing to compare with, and no environment is left out.
        words += ["--changed"] if pull else []
    flags = {word.partition("=")[0] for word in itertools.takewhile(lambda word: word != "--", words)}
    if pull and "--changed" in flags and "--base" not in flags:
        words = [f"--base={history.base_of(pull)}", *words]
    form = "json" if command == "envs" else "markdown"
    return [f"-C={given('directory') or '.'}", f"--format={form}", command, *words]


def run(binary: Path, words: list[str]) -> Outcome:
    # Until this word comes again, the runner takes no line of the output for a command.
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    try:
        done = subprocess.run(
            [str(binary), *words], env=child_environment(), stdout=subprocess.PIPE, stderr=sys.stdout, check=False
        )
        sys.stdout.buffer.write(done.stdout)
    except OSError as error:
        raise Failure(f"cannot start tfmoved: {error}") from error
    finally:
        print(f"\n::{resume}::", flush=True)
    if done.returncode not in (SAFE, NEEDS_A_PERSON) or not done.stdout.strip():
        raise Failure(f"tfmoved could not run (status {done.returncode}); its error is above")
    return Outcome(done.returncode, done.stdout.decode(errors="replace"))


def attempt(folder: Path, pull: dict[str, Any] | None) -> Outcome:
    try:
        words = arguments(pull)
        return run(release.install(folder), words)
    except Failure as failure:
        annotate("error", str(failure))
    except Exception:  # noqa: BLE001 - whatever went wrong, the comment has to say that something did
        annotate("error", traceback.format_exc())
    return Outcome(COULD_NOT_RUN, FAILED)


def code(text: str) -> str:
    """With nothing in it that Markdown would act on."""
    escaped = (c if c.isalnum() or c in "/.- " else f"&#{ord(c)};" for c in text[:MAX_LABEL_CHARACTERS])
    return f"<code>{''.join(escaped)}</code>"


def subject(pull: dict[str, Any] | None) -> str:
    """The line that says which folder, matrix job and commit a report is about."""
    values = [given("directory"), *(json.loads(given("matrix") or "null") or {}).values()]
    labels = dict.fromkeys(value if isinstance(value, str) else json.dumps(value) for value in values if value)
    commit = [pull["head"]["sha"]] if pull else []
    return " ".join([*map(code, labels), *commit]) + "\n\n"


def shortened(report: str) -> str:
    """A report starts with its verdict and the worst of its findings."""
    if len(report.encode()) <= MAX_REPORT_BYTES:
        return report
    start = report.encode()[:MAX_REPORT_BYTES].decode(errors="ignore")
    return f"This report is cut short. The job's log has all of it.\n\n{start}"


def try_to_comment(write: Callable[[str], None], text: str) -> None:
    """The step's own status is the gate, with or without a comment."""
    try:
        write(text)
    except web.Refused as error:
        annotate("warning", f"cannot comment ({error}); that needs `pull-requests: write`, which forks lack")
    except web.ERRORS as error:
        annotate("warning", f"cannot comment ({error}); run the job again to bring the comment up to date")


def main() -> int:
    pull = pull_request()
    comments = Comments(pull["number"]) if pull and given("comment") != "false" else None
    if comments:
        try_to_comment(comments.withdraw, NO_VERDICT)

    folder = Path(tempfile.mkdtemp(prefix="tfmoved-", dir=os.environ["RUNNER_TEMP"]))
    outcome, path = attempt(folder, pull), folder / "report"
    if given("command") != "envs":
        path = path.with_suffix(".md")
        summary = subject(pull) + shortened(outcome.report)
        if comments:
            try_to_comment(comments.publish, summary)
        append("GITHUB_STEP_SUMMARY", summary)
    elif outcome.status != COULD_NOT_RUN:
        path = path.with_suffix(".json")
        folders = sorted({environment["dir"] for environment in json.loads(outcome.report)["environments"]})
        append("GITHUB_OUTPUT", f"directories={json.dumps(folders)}")
    path.write_text(outcome.report, encoding="utf-8")
    append("GITHUB_OUTPUT", f"status={outcome.status}\nreport={path}")
    return outcome.status


if __name__ == "__main__":
    sys.exit(main())
