"""Installs the release of tfmoved for this runner, once its checksum is right."""

from __future__ import annotations

import hashlib
import io
import os
import re
import tarfile
from pathlib import Path
from urllib.request import Request

from . import web
from .runner import Failure, append, given

TARGETS: dict[tuple[str, str], str] = {
    ("Linux", "X64"): "x86_64-unknown-linux-musl",
    ("Linux", "ARM64"): "aarch64-unknown-linux-musl",
    ("macOS", "X64"): "x86_64-apple-darwin",
    ("macOS", "ARM64"): "aarch64-apple-darwin",
    ("Windows", "X64"): "x86_64-pc-windows-msvc",
}


def release_tag() -> str:
    manifest = (Path(__file__).parents[2] / "Cargo.toml").read_text(encoding="utf-8")
    version = given("version") or re.findall(r'^version = "(.+)"', manifest, re.MULTILINE)[0]
    if not re.fullmatch(r"v?\d[\w.+-]*", version):
        raise Failure(f"the input `version` is {version!r}; write a release such as v1.2.3")
    return f"v{version.lstrip('v')}"


def download(url: str) -> bytes:
    try:
        return web.fetch(Request(url))
    except web.ERRORS as error:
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
