"""`drain` of several members under karmada-scheduler. This needs a lab with a third member."""

import fcntl

import pytest

from harness import StockLab
from harness.draining import drain_two_of_three


@pytest.mark.usefixtures("karmada_bin")
def test_members_that_are_drained_together_are_no_destination(
    musterctl, tmp_path, tmp_path_factory
):
    lab = StockLab(tmp_path / "lab", tmp_path)
    try:
        # A lab chooses its ports before it binds them, so workers start theirs one at a time.
        with (tmp_path_factory.getbasetemp().parent / "lab.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            lab.up(3)
        drain_two_of_three(lab, musterctl)
    finally:
        lab.down()
