"""Keeps one comment for each step, and none that gives the verdict of an earlier run."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Iterator
from urllib.request import Request

from . import web
from .runner import given

PER_PAGE = 100


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Marker:
    """The hidden first line of a comment, which says who wrote it."""

    workflow: str
    step: str
    run: int

    @classmethod
    def of_this_step(cls) -> Marker:
        """Steps that may check different things each have their own."""
        inputs = map(given, ("matrix", "command", "directory", "args"))
        # A workflow's path, without the ref after it.
        workflow = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]
        run = int(os.environ.get("GITHUB_RUN_NUMBER", "0"))
        return cls(digest(workflow), digest(os.environ.get("GITHUB_JOB", ""), *inputs), run)

    @classmethod
    def read(cls, body: str) -> Marker | None:
        found = re.match(r"<!-- tfmoved (\w+) (\w+) (\d+) -->", body)
        return cls(found[1], found[2], int(found[3])) if found else None

    def above(self, text: str) -> dict[str, str]:
        return {"body": f"<!-- tfmoved {self.workflow} {self.step} {self.run} -->\n{text}"}


def api(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    request = Request(
        os.environ["GITHUB_API_URL"] + path,
        data=None if body is None else json.dumps(body).encode(),
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {given('token')}")
    return json.loads(web.fetch(request))


class Comments:
    def __init__(self, number: int) -> None:
        self.issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
        self.thread = f"{self.issues}/{number}/comments"
        self.own = Marker.of_this_step()

    def withdraw(self, text: str) -> None:
        """Put `text` in place of each earlier verdict, so that none outlives a job that is killed.

        That includes those of the workflow's other steps, which this run may skip or no longer have.
        """
        for path, marker in self.of_this_workflow():
            if marker == self.own or marker.run < self.own.run:
                api("PATCH", path, replace(marker, run=self.own.run).above(text))

    def publish(self, text: str) -> None:
        earlier = [(path, marker) for path, marker in self.of_this_workflow() if marker.step == self.own.step]
        if not earlier:
            api("POST", self.thread, self.own.above(text))
        for path, marker in earlier:
            # A slow run must not have the last word on a later commit.
            if marker.run <= self.own.run:
                api("PATCH", path, self.own.above(text))

    def of_this_workflow(self) -> Iterator[tuple[str, Marker]]:
        for page in itertools.count(1):
            comments = api("GET", f"{self.thread}?per_page={PER_PAGE}&page={page}")
            for comment in comments:
                marker = Marker.read(comment["body"] or "")
                if marker and marker.workflow == self.own.workflow and self.is_ours(comment["user"] or {}):
                    yield f"{self.issues}/comments/{comment['id']}", marker
            if len(comments) < PER_PAGE:
                return

    def is_ours(self, author: dict[str, str]) -> bool:
        """Anyone can copy the marker into a comment of their own."""
        return author.get("type") == "Bot" if self.login is None else author.get("login") == self.login

    @cached_property
    def login(self) -> str | None:
        try:
            return str(api("GET", "/user")["login"])
        except web.Refused:
            # The token of a workflow or an app is no user's.
            return None
