"""Helpers that wait for something to happen in another process."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def _describe(check: Callable[[], object]) -> str:
    code = getattr(check, "__code__", None)
    return f"the check at {code.co_filename}:{code.co_firstlineno}" if code else repr(check)


def eventually(check: Callable[[], T | None], what: str = "", timeout: float = 60) -> T:
    """Polls `check` until it returns a true value, and returns that value.

    A failed assertion, a failed request and a missing field all count as "not yet". So does None,
    so a check that only asserts must end with `return True`.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        last: object
        try:
            if value := check():
                return value
            last = value
        except (AssertionError, OSError, LookupError, TypeError) as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"{what or _describe(check)}: not in {timeout} s; last: {last!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)


def consistently(check: Callable[[], object], seconds: float, what: str = "") -> None:
    """Polls `check` for this many seconds, and fails if it ever returns a false value."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while value := check():
        if time.monotonic() > deadline:
            return
        time.sleep(0.2)
    raise AssertionError(f"{what or _describe(check)}: became {value!r}")
