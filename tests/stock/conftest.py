"""These tests run against unmodified Karmada, whose programs are in KARMADA_BIN."""

import fcntl
import os
from pathlib import Path

import pytest

from harness import Program, StockLab


@pytest.fixture(scope="session")
def karmada_bin():
    if not os.environ.get("KARMADA_BIN"):
        pytest.fail("set KARMADA_BIN to the folder of Karmada's programs")
    return Path(os.environ["KARMADA_BIN"]).absolute()


@pytest.fixture(scope="session")
def backend(tmp_path_factory, karmada_bin):
    scratch = tmp_path_factory.mktemp("fleet")
    reused = os.environ.get("STOCK_LAB_DIR")
    lab = StockLab(Path(reused).absolute() if reused else scratch / "lab", scratch)
    try:
        # A lab chooses its ports before it binds them, so workers start theirs one at a time.
        with (tmp_path_factory.getbasetemp().parent / "lab.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            lab.up()
        yield lab
    finally:
        if not reused:
            lab.down()


@pytest.fixture
def karmadactl(tmp_path, karmada_bin):
    """Karmada's own CLI, with the same interface as the `musterctl` fixture."""
    program = Program(karmada_bin / "karmadactl", tmp_path)
    yield program
    program.close()
