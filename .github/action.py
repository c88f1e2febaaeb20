#!/usr/bin/env python3
"""The steps of action.yml: install a release, run it, and keep one pull request comment current.

It is told everything through the environment, and starts no shell.
"""

from __future__ import annotations

import hashlib
import io
import itertools
import json
import os
import re
import secrets
import shlex
import subprocess
import sys
import tarfile
import tempfile
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TARGETS: dict[tuple[str, str], str] = {
    ("Linux", "X64"): "x86_64-unknown-linux-musl",
    ("Linux", "ARM64"): "aarch64-unknown-linux-musl",
    ("macOS", "X64"): "x86_64-apple-darwin",
    ("macOS", "ARM64"): "aarch64-apple-darwin",
    ("Windows", "X64"): "x86_64-pc-windows-msvc",
}
SAFE, COULD_NOT_RUN, NEEDS_A_PERSON = 0, 1, 2
TIMEOUT_SECONDS = 120
COMMENTS_PER_PAGE = 100


class Failure(Exception):
    """Why the action cannot go on, in words for the job's log."""


@dataclass(frozen=True)
class Outcome:
    status: int
    report: str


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


def arguments() -> list[str]:
    command = given("command")
    if command not in ("verify", "lint"):
        raise Failure(f"the input `command` is {command!r}; write verify or lint")
    if given("comment") not in ("true", "false"):
        raise Failure(f"the input `comment` is {given('comment')!r}; write true or false")
    try:
        more = shlex.split(given("args"))
    except ValueError as error:
        raise Failure(f"the input `args` cannot be split into words: {error}") from error
    return [f"-C={given('directory') or '.'}", "--format=markdown", command, *more]


def release_tag() -> str:
    manifest = (Path(__file__).parent.parent / "Cargo.toml").read_text(encoding="utf-8")
    version = given("version") or re.findall(r'^version = "(.+)"', manifest, re.MULTILINE)[0]
    if not re.fullmatch(r"v?\d[\w.+-]*", version):
        raise Failure(f"the input `version` is {version!r}; write a release such as v1.2.3")
    return f"v{version.lstrip('v')}"


def download(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read())
    except (OSError, ValueError) as error:
        raise Failure(f"cannot download {url}: {error}; check the inputs `version` and `releases`") from error


def published_checksum(release: str, name: str) -> str:
    for line in download(f"{release}/SHA256SUMS").decode(errors="replace").splitlines():
        checksum, _, listed = line.partition(" ")
        if listed.lstrip(" *") == name:
            return checksum
    raise Failure(f"{release}/SHA256SUMS does not list {name}")


def install(folder: Path) -> Path:
    runner = os.environ["RUNNER_OS"], os.environ["RUNNER_ARCH"]
    if runner not in TARGETS:
        raise Failure(f"there is no release for {' on '.join(runner)}; use `cargo install` instead")
    tag = release_tag()
    release, name = f"{given('releases').rstrip('/')}/{tag}", f"tfmoved-{tag}-{TARGETS[runner]}.tar.gz"
    expected = given("sha256") or published_checksum(release, name)
    archive = download(f"{release}/{name}")
    if (found := hashlib.sha256(archive).hexdigest()) != expected.lower():
        raise Failure(f"the SHA-256 of {name} is {found}, not {expected}, so it was not installed")

    binary = folder / ("tfmoved.exe" if runner[0] == "Windows" else "tfmoved")
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            content = files.extractfile(f"./bin/{binary.name}")
            if content is None:
                raise KeyError(binary.name)
            binary.write_bytes(content.read())
    except (tarfile.TarError, KeyError) as error:
        raise Failure(f"{name} does not hold bin/{binary.name}") from error
    binary.chmod(0o755)
    append("GITHUB_PATH", str(folder))
    return binary


def run(binary: Path, words: list[str]) -> Outcome:
    # The engine runs the pull request's code, which has no use for the token.
    environment = {name: value for name, value in os.environ.items() if name != "INPUT_TOKEN"}
    # Until this word comes again, the runner takes no line of the output for a command.
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    try:
        done = subprocess.run(
            [str(binary), *words], env=environment, stdout=subprocess.PIPE, stderr=sys.stdout, check=False
        )
        sys.stdout.buffer.write(done.stdout)
    except OSError as error:
        raise Failure(f"cannot start tfmoved: {error}") from error
    finally:
        print(f"\n::{resume}::", flush=True)
    if done.returncode not in (SAFE, NEEDS_A_PERSON):
        raise Failure(f"tfmoved could not run (status {done.returncode}); its error is above")
    return Outcome(done.returncode, done.stdout.decode(errors="replace"))


def api(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    request = urllib.request.Request(
        os.environ["GITHUB_API_URL"] + path,
        data=None if body is None else json.dumps(body).encode(),
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {given('token')}")
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return json.load(response)


def is_ours(comment: dict[str, Any]) -> bool:
    """Anyone can copy the marker into a comment of their own."""
    author = comment["user"] or {}
    try:
        return bool(author.get("login") == api("GET", "/user")["login"])
    except urllib.error.HTTPError:
        # The token of a workflow or an app is no user's.
        return bool(author.get("type") == "Bot")


def pull_request() -> int | None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text(encoding="utf-8"))
    number: int | None = event.get("pull_request", {}).get("number")
    return number


def keep_comment(number: int, report: str) -> None:
    """Steps that check different things each have their own comment."""
    subject = json.dumps([given(name) for name in ("command", "directory", "args")])
    marker = f"<!-- tfmoved {hashlib.sha256(subject.encode()).hexdigest()[:16]} -->"
    body = {"body": f"{marker}\n{report}"}
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    for page in itertools.count(1):
        comments = api("GET", f"{issues}/{number}/comments?per_page={COMMENTS_PER_PAGE}&page={page}")
        for comment in comments:
            if comment["body"].startswith(marker) and is_ours(comment):
                api("PATCH", f"{issues}/comments/{comment['id']}", body)
                return
        if len(comments) < COMMENTS_PER_PAGE:
            break
    api("POST", f"{issues}/{number}/comments", body)


def place() -> str:
    """Which folder a report is about, with nothing in it that Markdown would act on."""
    directory = given("directory")
    escaped = "".join(c if c.isalnum() or c in "/.-" else f"&#{ord(c)};" for c in directory)
    return "" if directory in ("", ".") else f"<code>{escaped}</code>\n\n"


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="tfmoved-", dir=os.environ["RUNNER_TEMP"]))
    try:
        words = arguments()
        outcome = run(install(folder), words)
    except Failure as failure:
        annotate("error", str(failure))
        # This takes the place of an earlier comment, which may say that all is safe.
        outcome = Outcome(COULD_NOT_RUN, "### ❌ tfmoved could not run\n\nThe job's log says why.\n")

    report, path = place() + outcome.report, folder / "report.md"
    path.write_text(report, encoding="utf-8")
    append("GITHUB_STEP_SUMMARY", report)
    append("GITHUB_OUTPUT", f"status={outcome.status}\nreport={path}")
    if given("comment") == "true" and (number := pull_request()) is not None:
        try:
            keep_comment(number, report)
        except (OSError, ValueError) as error:
            annotate("warning", f"cannot comment ({error}); that needs `pull-requests: write`, which forks lack")
    return outcome.status


if __name__ == "__main__":
    sys.exit(main())
