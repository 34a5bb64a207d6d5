"""The fixtures of e2e/ and stock/. Each of the two supplies its own `backend`."""

import pytest

from harness import Program
from harness.application import Application, operator
from harness.runner import musterctl_path
from harness.stub import Pki, Stub


def pytest_assertrepr_compare(op, left, right):
    """Two snapshots are long, so only the entries that differ are shown."""
    if op != "==" or not isinstance(left, dict) or not isinstance(right, dict):
        return None
    keys = [key for key in left | right if left.get(key, ...) != right.get(key, ...)]
    lines = [f"{key}: {left.get(key, 'absent')} != {right.get(key, 'absent')}" for key in keys]
    return [f"{len(keys)} entries differ", *lines]


@pytest.fixture
def musterctl(tmp_path):
    """The built program, with an empty HOME. What it left in the background ends with the test."""
    program = Program(musterctl_path(), tmp_path)
    yield program
    program.close()


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def stub(pki):
    """A stand-in for an API server. Tests that use only this start no sandbox."""
    with Stub(pki) as server:
        yield server


@pytest.fixture
def fleet(backend, request):
    """The shared control plane and two members: all running, and none attached."""

    def marked(name):
        marker = request.node.get_closest_marker(name)
        return marker.args if marker else ()

    backend.reset(marked("core_args"), marked("agent_args"))
    sizes = {log: log.stat().st_size for log in backend.logs()}
    yield backend
    # pytest shows this only for a test that has failed.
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
    """The shared application, not yet placed. Its operator runs on every member."""
    with operator(fleet.members):
        yield Application()
