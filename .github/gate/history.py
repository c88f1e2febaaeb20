"""Finds the commit at which a pull request left its base, and fetches what the checkout lacks."""

from __future__ import annotations

import subprocess
from typing import Any

from .runner import Failure, child_environment, given

FULL_CHECKOUT = "give actions/checkout `fetch-depth: 0`"


def git(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["git", "-C", given("directory") or ".", *words],
        env={**child_environment(), "GIT_TERMINAL_PROMPT": "0"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def has(commit: str) -> bool:
    return git("cat-file", "-e", f"{commit}^{{commit}}").returncode == 0


def contains(commit: str, ancestor: str) -> bool:
    return git("merge-base", "--is-ancestor", ancestor, commit).returncode == 0


def base_of(pull_request: dict[str, Any]) -> str:
    base, head = pull_request["base"], pull_request["head"]["sha"]
    branch = f"refs/remotes/origin/{base['ref']}"
    shallow = git("rev-parse", "--is-shallow-repository")
    if shallow.returncode != 0:
        raise Failure(f"there is no checkout to compare: {shallow.stderr.strip()}; run actions/checkout first")
    # The code as it was applied may be older than the base, so this takes the whole history.
    deepen = ["--unshallow"] if shallow.stdout.strip() == "true" else []
    if deepen or not has(base["sha"]):
        fetched = git("fetch", "--quiet", "--no-tags", *deepen, "origin", f"+refs/heads/{base['ref']}:{branch}")
        if fetched.returncode != 0:
            raise Failure(f"cannot fetch the history of {base['ref']}: {fetched.stderr.strip()}; {FULL_CHECKOUT}")

    # After `pull_request_target` the checkout is the base itself, in which nothing has changed.
    if not contains("HEAD", head):
        raise Failure(f"the checkout lacks the pull request's commit {head}; check out the pull request")
    # The event may name an older commit than the branch has. Once merged, though, only that one shows the change.
    is_branch_better = contains(branch, base["sha"]) and not contains(branch, head)
    fork = git("merge-base", "HEAD", branch if is_branch_better else base["sha"])
    if fork.returncode != 0:
        raise Failure(f"the checkout has no commit in common with {base['ref']}; {FULL_CHECKOUT}")
    return fork.stdout.strip()
