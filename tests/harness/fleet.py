"""A control plane and its members: musterctl's sandbox, or stock Karmada's lab."""

import abc
import contextlib
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import state
from harness.api import Api
from harness.runner import ROOT, Program, Result, musterctl_path
from harness.waiting import eventually

PATIENCE = 600
# What Kubernetes' controllers create in every namespace of a member.
NAMESPACE_DEFAULTS = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))
# The sandbox's members have these from the start, and the lab's do not.
DEFAULT_CLASSES = """
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
    provisioner: lab.example
    ---
    apiVersion: networking.k8s.io/v1
    kind: IngressClass
    metadata: {name: standard, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
    spec: {controller: lab.example/none}
"""


def has_namespace_defaults(get: Callable[[str, str, str], object], ns: str) -> bool:
    """Whether `get(kind, name, ns)`, such as a member's, finds each of `NAMESPACE_DEFAULTS`."""
    return all(get(kind, name, ns) for kind, name in NAMESPACE_DEFAULTS)


class Fleet(abc.ABC):
    """`stop` and `start` take a cluster's name, "core", or one of "CLUSTER-apiserver",
    "CLUSTER-controllers", "MEMBER-scheduler" and "MEMBER-kubelet", which includes the member's
    agent and its volume provisioner.
    """

    def __init__(self, folder: Path, scratch: Path):
        self.folder, self._scratch = folder, scratch
        self.musterctl = Program(musterctl_path(), scratch)
        self.members: list[Api] = []
        self._pool = ThreadPoolExecutor(3)
        self._awaited_namespaces: set[str] = set()

    @abc.abstractmethod
    def _up(self, members: int) -> None:
        """Leaves a fleet that is there already as it is."""

    @abc.abstractmethod
    def down(self) -> None:
        """Ends every process."""

    @abc.abstractmethod
    def stop(self, *names: str, kill: bool = False) -> None:
        """Gracefully, unless `kill` is set. The lab always kills."""

    @abc.abstractmethod
    def start(self, *names: str) -> None:
        """Waits until they are ready. No name means all."""

    @abc.abstractmethod
    def configure(self, core_args: Sequence[str] = (), agent_args: Sequence[str] = ()) -> None:
        """Starts all that is stopped, and restarts what has other arguments than these."""

    @abc.abstractmethod
    def logs(self) -> list[Path]:
        """Those of the core, the kubelets and the agents."""

    def up(self, members: int = 2) -> None:
        self._up(members)
        self.hub = self._api("karmada")
        self.members = [self._api(f"member{n + 1}") for n in range(members)]
        # Kept on disk, so that a reused fleet goes back to how its first run found it.
        saved = self.folder / "run/baseline"
        if not saved.exists():
            self._await_settled()
            saved.write_text(json.dumps({c.name: state.baseline(c) for c in self.clusters}))
        self._baseline = json.loads(saved.read_text())

    @property
    def clusters(self) -> list[Api]:
        return [self.hub, *self.members]

    def _api(self, name: str) -> Api:
        return Api(name, self.folder / f"{name}.kubeconfig", self._scratch)

    def _await_settled(self) -> None:
        def has_accounts(member: Api) -> bool:
            namespaces = [found["metadata"]["name"] for found in member.list("Namespace")]
            return all(has_namespace_defaults(member.get, ns) for ns in namespaces)

        eventually(lambda: all(map(has_accounts, self.members)), "default accounts", PATIENCE)

    def reset(self, core_args: Sequence[str] = (), agent_args: Sequence[str] = ()) -> None:
        """Everything running, nothing attached, and no object that a test made."""
        self.configure(core_args, agent_args)
        # After its API server has been restarted, a garbage collector can miss an owner's deletion.
        collector_deadline = time.monotonic() + 20

        def is_clean() -> bool:
            agents, awaits_collector = self.agents(), time.monotonic() < collector_deadline
            passes = self._pool.map(
                lambda c: state.restore(c, self._baseline[c.name], awaits_collector), self.clusters
            )
            amiss = [key for found in passes for key in found]
            assert not amiss and not agents, f"left: {amiss}, agents: {agents}"
            return True

        eventually(is_clean, "the reset", 120)

    def clear_control_plane(self) -> None:
        """Removes what a test has put on the control plane, where that is too much for `reset`."""
        wanted = self._baseline[self.hub.name]
        eventually(lambda: not state.restore(self.hub, wanted), "an empty control plane", PATIENCE)

    def snapshot(self, content: bool = False) -> dict[str, str]:
        """`snapshot` of every cluster at once, as {"member1: Secret default/web": its UID}.

        A member's controllers put two objects into each new namespace, a moment after it is
        created. The snapshot waits for those. A namespace is awaited only once, because a test may
        have stopped the controllers.
        """
        deadline = time.monotonic() + 10
        while True:
            found = self._snapshot_now(content)
            values = (found[key] for key in self.incomplete_namespaces(found))
            uids = {value.split()[0] for value in values if not value.endswith(" terminating")}
            incomplete = uids - self._awaited_namespaces
            if not incomplete or time.monotonic() > deadline:
                self._awaited_namespaces |= incomplete
                return found
            time.sleep(0.1)

    def _snapshot_now(self, content: bool) -> dict[str, str]:
        snapshots = self._pool.map(lambda c: state.snapshot(c, content), self.clusters)
        return {
            f"{cluster.name}: {key}": value
            for cluster, found in zip(self.clusters, snapshots, strict=True)
            for key, value in found.items()
        }

    def incomplete_namespaces(self, keys: Collection[str]) -> list[str]:
        """Of a snapshot's or inventory's keys, those of members' namespaces that lack a default."""

        def is_incomplete(member: Api, key: str) -> bool:
            def get(kind: str, name: str, ns: str) -> bool:
                return f"{member.name}: {kind} {ns}/{name}" in keys

            is_namespace = key.startswith(f"{member.name}: Namespace ")
            return is_namespace and not has_namespace_defaults(get, key.split()[-1])

        return [key for member in self.members for key in keys if is_incomplete(member, key)]

    def processes(self) -> dict[int, list[str]]:
        """The command line of each live process that names something in the folder, by its id."""
        found = {}
        for proc in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (proc / "cmdline").read_text(errors="replace").split("\0")
                if any(f"{self.folder}/" in f"{word}/" for word in words):
                    found[int(proc.name)] = words
        return found

    def agents(self) -> set[int]:
        """The ids of the agents that the members' kubelets are running."""
        flag = f"--karmada-kubeconfig={self.folder}/"
        return {pid for pid, words in self.processes().items() if flag in " ".join(words)}

    def join(self, member: Api, *flags: object) -> Result:
        """Attaches a push member under its own name, or fails the test."""
        files = ["--kubeconfig", self.hub.kubeconfig, "--cluster-kubeconfig", member.kubeconfig]
        return self.musterctl("join", member.name, *files, *flags).ok()

    def register_args(self, member: Api) -> list[str]:
        """The arguments of a `register` for this member, with a new token."""
        create = ["token", "create", "--print-register-command"]
        line = self.musterctl(*create, "--kubeconfig", self.hub.kubeconfig).ok().stdout
        return [*shlex.split(line)[1:], "--kubeconfig", str(member.kubeconfig)]

    def register(self, member: Api, *flags: object) -> Result:
        """Attaches a pull member under its own name, or fails the test."""
        return self.musterctl(*self.register_args(member), *flags).ok()


class Sandbox(Fleet):
    def command(self, *args: object) -> Result:
        return self.musterctl("sandbox", *args, "--dir", self.folder, timeout=PATIENCE)

    def pids(self) -> dict[str, int | None]:
        processes = self.command("status", "-o", "json").ok().json()["processes"]
        return {process["name"]: process["pid"] for process in processes}

    def _up(self, members: int) -> None:
        self.command("up", "--members", members).ok()

    def down(self) -> None:
        self.command("down").ok()

    def stop(self, *names: str, kill: bool = False) -> None:
        self.command("stop", *names, f"--kill={str(kill).lower()}").ok()

    def start(self, *names: str) -> None:
        self.command("start", *names).ok()

    def configure(self, core_args: Sequence[str] = (), agent_args: Sequence[str] = ()) -> None:
        flags = [f"--reconcile-arg={arg}" for arg in core_args or [""]]
        flags += [f"--agent-arg={arg}" for arg in agent_args or [""]]
        self.command("start", *flags).ok()

    def reset(self, core_args: Sequence[str] = (), agent_args: Sequence[str] = ()) -> None:
        if not self.pids()["core"]:
            # A core that was killed has kept its Leases, and its successor would wait them out.
            self.start("karmada")
            for lease in self.hub.list("Lease", "karmada-system"):
                self.hub.delete("Lease", lease["metadata"]["name"], "karmada-system")
        super().reset(core_args, agent_args)

    def logs(self) -> list[Path]:
        patterns = ("core.log", "*-kubelet.log", "*-agent.log")
        return [log for pattern in patterns for log in sorted(self.folder.glob(f"logs/{pattern}"))]


class StockLab(Fleet):
    """Its "core" is karmada-controller-manager and karmada-scheduler. `stop` and `start` also take
    the lab's own names for processes.
    """

    CORE = ("karmada-controller-manager", "karmada-scheduler")

    def __init__(self, folder: Path, scratch: Path):
        super().__init__(folder, scratch)
        self._restarted_clusters: set[str] = set()

    def reset(self, core_args: Sequence[str] = (), agent_args: Sequence[str] = ()) -> None:
        # After an API server's restart, kube-controller-manager's informers can back off for a
        # minute, in which the next test would get no ServiceAccount token. New ones do not wait.
        self.configure(core_args, agent_args)
        if self._restarted_clusters:
            self.stop(*(f"{cluster}-controllers" for cluster in self._restarted_clusters))
            self._restarted_clusters.clear()
        super().reset(core_args, agent_args)

    def _lab(self, verb: str, *args: object) -> Result:
        script = Path(os.environ.get("STOCK_LAB", ROOT / "../shared/lab/stocklab.py")).absolute()
        python = Program(sys.executable, self._scratch)
        return python(script, verb, self.folder, *args, timeout=PATIENCE).ok()

    def _processes(self, names: Sequence[str]) -> dict[str, bool]:
        """The lab's names for these, each with whether it runs."""
        aliases: dict[str, Sequence[str]] = {"core": self.CORE}
        for cluster in (api.name for api in self.clusters):
            aliases[cluster] = (f"{cluster}-apiserver", f"{cluster}-kube-controllers")
            aliases[f"{cluster}-controllers"] = (f"{cluster}-kube-controllers",)
        for member in (api.name for api in self.members):
            aliases[member] = (*aliases[member], f"{member}-scheduler")
            aliases[f"{member}-kubelet"] = (f"{member}-pods", f"{member}-node")
        rows = (line.split() for line in self._lab("ps").stdout.splitlines())
        runs = {name: pid != "stopped" for name, pid in rows}
        return {own: runs[own] for name in names or runs for own in aliases.get(name, [name])}

    def _up(self, members: int) -> None:
        if not (self.folder / "karmada.kubeconfig").exists():
            self._lab("up", "--members", members, "--workloads")

    def _await_settled(self) -> None:
        for member in self.members:
            member.apply(DEFAULT_CLASSES)
            eventually(lambda m=member: m.list("Node"), "the Node", PATIENCE)  # type: ignore[misc]
        super()._await_settled()

    def down(self) -> None:
        self._lab("down")

    def stop(self, *names: str, kill: bool = False) -> None:
        self._lab("stop", *self._processes(names))

    def start(self, *names: str) -> None:
        stopped = {name for name, runs in self._processes(names).items() if not runs}
        for name in ("etcd", *(f"{cluster.name}-apiserver" for cluster in self.clusters)):
            if name in stopped:
                self._lab("start", name)
        for cluster in self.clusters:
            if f"{cluster.name}-apiserver" in stopped:
                self._await_answer(cluster, "/readyz")
                if f"{cluster.name}-kube-controllers" not in stopped:
                    self._restarted_clusters.add(cluster.name)
        if stopped:
            self._lab("start", *stopped)
        if "karmada-aggregated-apiserver" in stopped:
            self._await_answer(self.hub, "/apis/cluster.karmada.io/v1alpha1/clusters")
        for name in stopped.intersection(self.CORE):
            self._await_new_holder(name)

    def restart_with(self, name: str, flags: Sequence[str]) -> None:
        """Gives one of the lab's processes more flags, from now on."""
        self.stop(name)
        self.add_flags(name, flags)
        self.start(name)

    def add_flags(self, name: str, flags: Sequence[str]) -> None:
        saved = self.folder / f"run/{name}.json"
        saved.write_text(json.dumps([*json.loads(saved.read_text()), *flags]))

    def start_unelected(self, *names: str) -> None:
        """Does not wait for their Leases."""
        self._lab("start", *names)

    def retire_core(self) -> None:
        """Stops it and frees its Leases, so that a successor need not wait them out."""
        self.stop("core")
        for lease in self.CORE:
            self.hub.delete("Lease", lease, "karmada-system")

    @staticmethod
    def _await_answer(cluster: Api, path: str) -> None:
        eventually(lambda: cluster.request("GET", path), f"{cluster}: {path}", PATIENCE)

    def _await_new_holder(self, lease: str) -> None:
        def renewed() -> object:
            held = self.hub.get("Lease", lease, "karmada-system")
            return held and held["spec"].get("holderIdentity") and held["spec"]["renewTime"]

        before = renewed()
        eventually(lambda: (now := renewed()) and now != before, f"Lease {lease}", PATIENCE)

    def configure(self, core_args: Sequence[str] = (), agent_args: Sequence[str] = ()) -> None:
        assert not agent_args, "the lab's agents take only their Deployment's arguments"
        saved = self.folder / "run/karmada-controller-manager.json"
        original = saved.with_suffix(".original")
        if not original.exists():
            original.write_text(saved.read_text())
        command = [*json.loads(original.read_text()), *core_args]
        if command != json.loads(saved.read_text()):
            self.stop("karmada-controller-manager")
            saved.write_text(json.dumps(command))
        self.start()

    def logs(self) -> list[Path]:
        names = [*self.CORE, *(f"{member.name}-pods" for member in self.members)]
        return [self.folder / f"run/{name}.log" for name in names]
