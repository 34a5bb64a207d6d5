"""`drain` of several members. This needs a third member, and so a sandbox of its own."""

import pytest

from harness import Sandbox
from harness.draining import drain_two_of_three


@pytest.mark.long
def test_members_that_are_drained_together_are_no_destination(musterctl, tmp_path):
    sandbox = Sandbox(tmp_path / "sandbox", tmp_path)
    try:
        sandbox.up(3)
        drain_two_of_three(sandbox, musterctl)
    finally:
        sandbox.down()
