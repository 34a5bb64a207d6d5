"""Runs a command without a fault and then with one, and compares the resulting objects."""

import contextlib
import functools
import hashlib
import os
import random
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import state
from harness.fault_injector import FAULTS, FaultInjector, Proxy
from harness.fleet import Fleet
from harness.runner import ROOT, Program, Result, musterctl_path
from harness.waiting import eventually

Inventory = dict[str, tuple[str, str]]
# Bootstrap tokens, and their signatures in cluster-info, differ from run to run.
UNCOMPARED = re.compile(r"karmada: (Secret kube-system/bootstrap-token-|ConfigMap kube-public/)")
# These objects have a random suffix, so only the start of their names is compared.
GENERATED = re.compile(r"(CertificateSigningRequest \S+-|Secret \S+-token-)[a-z0-9]{5,}$")


@dataclass
class Scene:
    """The fleet, and the proxies through which the command under test must reach its clusters."""

    fleet: Fleet
    hub: Proxy
    member: Proxy


@dataclass
class Command:
    """The command under test, as a scenario returns it."""

    args: list[object]
    rerun: tuple[str, ...] = ()  # More arguments for the rerun that follows a broken run.
    undo: list[object] | None = None  # A command that reverts a broken run.
    check: Callable[[Result], object] = lambda _: None  # Makes more assertions after each run.
    done_already: str = ""  # The error that a rerun may print if no work is left.
    only_renews: bool = False  # The command changes only credentials, which an inventory ignores.
    restores: tuple[str, ...] = ()  # The objects that the command changes, and then changes back.
    is_rolled_back: bool = False  # Without a fault, the command undoes its writes and exits 1.
    # More arguments for the broken run, so that it gives up early on a stalled request.
    if_broken: tuple[str, ...] = ()
    # Waits for what controllers do after the undisturbed run has exited.
    settle: Callable[[], object] = lambda: None

    @property
    def code(self) -> int:
        """The exit code of a run without a fault."""
        return 1 if self.is_rolled_back else 0


@functools.cache
def seed() -> str:
    """FAULT_SEED if set, or else the commit's ID. Outside a git clone, a hash of musterctl."""
    if given := os.environ.get("FAULT_SEED"):
        return given
    if (ROOT / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(ROOT), "rev-parse", "HEAD"]
        if (found := subprocess.run(command, capture_output=True, check=False)).returncode == 0:
            return found.stdout.decode()[:12]
    return hashlib.sha256(musterctl_path().read_bytes()).hexdigest()[:12]


def cases(name: str, requests: list[str]) -> list[tuple[int, str]]:
    """The cases to run, each as a request's number (from 1) and a fault.

    FAULT_CASES is "all", one case as "N:FAULT", or the number of cases to draw with the seed. A
    write is five times as likely to be drawn as a read.
    """
    wanted = os.environ.get("FAULT_CASES", "1")
    every = [(n + 1, fault) for n in range(len(requests)) for fault in FAULTS]
    if wanted == "all":
        return every
    if ":" in wanted:
        return [(int(wanted.split(":")[0]), wanted.split(":")[1])]
    chance = random.Random(f"{seed()} {name}")

    def rank(case: tuple[int, str]) -> float:
        is_read = re.search(r": GET |accessreviews", requests[case[0] - 1])
        return chance.expovariate(1 if is_read else 5)

    return sorted(every, key=rank)[: int(wanted)]


def _shape(inventory: Inventory) -> list[tuple[str, str]]:
    def named(key: str, said: str) -> tuple[str, str]:
        return (GENERATED.sub(r"\1", key), "") if GENERATED.search(key) else (key, said)

    return sorted(named(k, said) for k, (_, said) in inventory.items() if not UNCOMPARED.match(k))


class Matrix:
    def __init__(self, scene: Scene, prepare: Callable[[Scene], Command], musterctl: Program):
        self._scene, self._prepare, self._musterctl = scene, prepare, musterctl
        self._injector = scene.hub.injector
        self._pool = ThreadPoolExecutor(3)

    def _inventory(self) -> Inventory:
        clusters = self._scene.fleet.clusters
        return {
            f"{cluster.name}: {key}": value
            for cluster, found in zip(
                clusters, self._pool.map(state.inventory, clusters), strict=True
            )
            for key, value in found.items()
        }

    def _at_rest(self) -> Inventory:
        # The inventory is retried, because an API server answers 429 for a kind whose CRD is new.
        seen = [eventually(self._inventory)]

        def is_steady() -> bool:
            time.sleep(0.5)
            seen[:] = seen[-1], self._inventory()
            going = (k for k, (_, said) in seen[1].items() if '"deletionTimestamp"' in said)
            if any(": Namespace " in key for key in going):
                return False
            return seen[0] == seen[1] and not self._scene.fleet.incomplete_namespaces(seen[1])

        eventually(is_steady, "the fleet to come to rest")
        return seen[1]

    def _run(self, args: list[object], at: int = 0, fault: str = "") -> Result:
        self._injector.arm(at, fault)
        running = self._musterctl.start(*args, "-o", "json")
        self._injector.victim.put(running.process)
        return running.wait(400)

    def _reaches(self, expected: Inventory, what: str) -> None:
        def is_there() -> bool:
            now, wanted = _shape(self._inventory()), _shape(expected)
            extra, lacking = (
                [x for x in a if a.count(x) > b.count(x)] for a, b in ((now, wanted), (wanted, now))
            )
            assert now == wanted, f"not expected: {extra}, lacking: {lacking}"
            return True

        eventually(is_there, what, 40)

    def _check_bystanders(self, before: Inventory) -> None:
        now = eventually(self._inventory)
        touched = [key for key in self._bystanders & before.keys() if now.get(key) != before[key]]
        assert not touched, f"an undisturbed run leaves these alone: {touched}"

    def learn(self) -> list[str]:
        """Runs the command without a fault, and returns its requests.

        Also records the end state, and the bystanders: the objects that the run left unchanged.
        """
        command = self._prepare(self._scene)
        before = self._at_rest()
        result = self._run(command.args).expect(command.code)
        requests = self._injector.requests
        self._injector.arm()
        command.check(result)
        command.settle()
        self._goal = self._at_rest()
        if command.is_rolled_back:
            assert self._goal == before, "the rollback has left a change"
        else:
            assert self._goal != before or command.only_renews
        self._bystanders = {
            key
            for key in before
            if before[key] == self._goal.get(key)
            and not UNCOMPARED.match(key)
            and key not in command.restores
        }
        return requests

    def check(self, at: int, fault: str) -> str:
        """Runs the command with `fault` at request number `at`, and returns that request.

        If the command makes fewer requests this time, an earlier request is broken in another run.
        """
        while not (struck := self._check_once(at, fault)):
            assert at > 1, "the command has made no request"
            at = max(1, min(at - 1, self._requests_made))
        return struck

    def _check_once(self, at: int, fault: str) -> str:
        self._injector.arm()
        self._scene.fleet.reset()
        command = self._prepare(self._scene)
        before = self._at_rest()
        result = self._run([*command.args, *command.if_broken], at, fault)
        struck, self._requests_made = self._injector.struck, len(self._injector.requests)
        try:
            self._check_exit(result, before, fault if struck else "", command.code)
            self._check_bystanders(before)
            command.check(result)
            if command.undo and at % 3 == 0:
                self._run(command.undo).ok()
                self._reaches(before, "the state before the broken run")
            else:
                again = self._run([*command.args, *command.rerun])
                is_done = command.done_already and command.done_already in again.stdout
                assert again.code == command.code or is_done, again
                command.check(again)
                self._reaches(self._goal, "the state of an undisturbed run")
            self._check_bystanders(before)
        except AssertionError as error:
            raise AssertionError(f"{at}:{fault} at {struck}\n{error}\nafter {result!r}") from None
        return struck

    def _check_exit(self, result: Result, before: Inventory, fault: str, usual: int) -> None:
        if fault == "kill" and result.code == -signal.SIGKILL:
            return
        assert result.code in ((0, 1, 3, 4, 5) if fault else (usual,)), (
            "an exit code that is not due"
        )
        report = result.json()
        assert bool(report["errors"]) == (result.code not in (0, 5))
        if result.code == 3:
            now = eventually(self._inventory)
            assert _shape(now) == _shape(before), "a refusal has changed something"
        elif result.code == 0 and all(note["kind"] != "remains" for note in report["notes"]):
            self._reaches(self._goal, "what exit 0 claims")


@contextlib.contextmanager
def scene_on(fleet: Fleet, folder: Path) -> Iterator[Scene]:
    injector = FaultInjector()
    with (
        Proxy(fleet.hub, injector, folder) as hub,
        Proxy(fleet.members[0], injector, folder) as member,
    ):
        yield Scene(fleet, hub, member)
