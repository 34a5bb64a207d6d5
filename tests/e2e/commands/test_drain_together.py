"""`drain` of several members. This needs a third member, and so a sandbox of its own."""

import pytest

from harness.draining import drain_two_of_three


@pytest.mark.long
def test_members_that_are_drained_together_are_no_destination(fleet_of_three, musterctl):
    drain_two_of_three(fleet_of_three, musterctl)
