"""The fixtures that e2e/ and stock/ share. Each of them defines its own `backend` fixture."""

import pytest

from harness import Program
from harness.application import Application, operator
from harness.runner import musterctl_path
from harness.stub import Pki, Stub


def pytest_assertrepr_compare(op, left, right):
    """Shows only the entries that differ between two dicts, because snapshots are long."""
    if op != "==" or not isinstance(left, dict) or not isinstance(right, dict):
        return None
    keys = [key for key in left | right if left.get(key, ...) != right.get(key, ...)]
    lines = [f"{key}: {left.get(key, 'absent')} != {right.get(key, 'absent')}" for key in keys]
    return [f"{len(keys)} entries differ", *lines]


@pytest.fixture
def musterctl(tmp_path):
    """The built program, with an empty HOME. Its background runs are killed after the test."""
    program = Program(musterctl_path(), tmp_path)
    yield program
    program.close()


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def stub(pki):
    """A fake API server. A test that uses only this fixture starts no sandbox."""
    with Stub(pki) as server:
        yield server


@pytest.fixture
def fleet(backend, request):
    """The worker's control plane and two members. All are running, and no member is attached."""

    def marked(name):
        marker = request.node.get_closest_marker(name)
        return marker.args if marker else ()

    backend.reset(marked("core_args"), marked("agent_args"))
    sizes = {log: log.stat().st_size for log in backend.logs()}
    yield backend
    # Print what was logged during the test. pytest shows it only if the test has failed.
    for log in backend.logs():
        if added := log.read_bytes()[sizes.get(log, 0) :].decode(errors="replace").splitlines():
            print(f"--- {log.name}", *added[-40:], sep="\n")


@pytest.fixture
def hub(fleet):
    return fleet.hub


@pytest.fixture
def member1(fleet):
    return fleet.members[0]


@pytest.fixture
def member2(fleet):
    return fleet.members[1]


@pytest.fixture
def shop(fleet):
    """The shared application, not yet created. Its fake operator runs on every member."""
    with operator(fleet.members):
        yield Application()
