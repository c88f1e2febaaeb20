"""Requests that outlast a rate limit or a server's hiccup."""

from __future__ import annotations

import time
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

TIMEOUT_SECONDS = 120
# GitHub asks for a minute where it names no time. A longer wait is not worth a runner.
LONGEST_WAIT_SECONDS = 60
ATTEMPTS = 3
# All that a request can raise, as for a body that is cut off or is no JSON.
ERRORS = (OSError, HTTPException, ValueError)


class Refused(OSError):
    """An answer that asking again would not change."""


def wait_before_retry(error: HTTPError) -> int | None:
    """The seconds after which the same request may succeed, if it can."""
    if (seconds := error.headers.get("Retry-After", "")).isdigit():
        return min(int(seconds), LONGEST_WAIT_SECONDS)
    if error.code == HTTPStatus.TOO_MANY_REQUESTS or b"rate limit" in error.read().lower():
        return LONGEST_WAIT_SECONDS
    return 2 if error.code >= HTTPStatus.INTERNAL_SERVER_ERROR else None


def fetch(request: Request, attempts: int = ATTEMPTS) -> bytes:
    try:
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read())
    except HTTPError as error:
        if (seconds := wait_before_retry(error)) is None:
            raise Refused(str(error)) from error
        if attempts == 1:
            raise
    time.sleep(seconds)
    return fetch(request, attempts - 1)
