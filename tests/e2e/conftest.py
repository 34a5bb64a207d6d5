"""These tests run against `musterctl sandbox up`: one sandbox for each pytest worker."""

import os
from pathlib import Path

import pytest

from harness import Program, Sandbox
from harness.kubeconfigs import Clients
from harness.stub import dead_end


@pytest.fixture(scope="session")
def backend(tmp_path_factory, worker_id):
    scratch = tmp_path_factory.mktemp("fleet")
    reused = os.environ.get("MUSTERCTL_SANDBOX")
    if reused and worker_id != "master":
        pytest.fail("workers cannot share MUSTERCTL_SANDBOX: leave out -n")
    sandbox = Sandbox(Path(reused).absolute() if reused else scratch / "sandbox", scratch)
    try:
        sandbox.up()
        yield sandbox
    finally:
        if not reused:
            sandbox.down()


@pytest.fixture
def fleet_of_three(tmp_path):
    """A sandbox of the test's own, with three members, of which none is attached."""
    sandbox = Sandbox(tmp_path / "sandbox", tmp_path)
    try:
        sandbox.up(3)
        yield sandbox
    finally:
        sandbox.down()


@pytest.fixture
def clients(stub, musterctl, tmp_path):
    with dead_end() as nowhere:
        yield Clients(stub, Program("kubectl", tmp_path), musterctl, nowhere)


def pytest_terminal_summary(terminalreporter):
    """Lists the faults that the fault matrix injected and their seed, also if all tests passed."""
    reports = [r for outcome in ("passed", "failed") for r in terminalreporter.getreports(outcome)]
    recorded = [entry for report in reports for entry in report.user_properties]
    for seed in {value for name, value in recorded if name == "fault seed"}:
        terminalreporter.section(f"faults drawn by FAULT_SEED={seed}")
    for fault in sorted(value for name, value in recorded if name == "fault"):
        terminalreporter.line(fault)
