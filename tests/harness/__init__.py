"""The harness of the end-to-end tests. docs/contributing.md shows how to use it."""

from harness.api import Api, ApiError, condition
from harness.fleet import Fleet, Sandbox, StockLab
from harness.runner import Program, Result, Running
from harness.state import snapshot
from harness.waiting import consistently, eventually

__all__ = [
    "Api",
    "ApiError",
    "Fleet",
    "Program",
    "Result",
    "Running",
    "Sandbox",
    "StockLab",
    "condition",
    "consistently",
    "eventually",
    "snapshot",
]
