"""The limits in docs/kubeconfig.md. prlimit restricts the memory and CPU time of each run."""

import itertools
import json
import zlib

import pytest

from harness import Program, eventually
from harness.kubeconfigs import bare, to_yaml
from harness.propagation import definition
from harness.stub import Answer, cluster_list

MIB = 1 << 20


@pytest.fixture
def capped(clients, tmp_path):
    """Yields a function that starts `get clusters` under prlimit, with the given kubeconfig."""
    prlimit = Program("prlimit", tmp_path)
    prlimit.env = clients.musterctl.env

    def start(path, *flags, mib=300):
        caps = [f"--data={mib * MIB}", "--cpu=30", "--core=0", clients.musterctl.path]
        return prlimit.start(*caps, "get", "clusters", "--kubeconfig", path, *flags)

    yield start
    prlimit.close()


def laughs():
    levels = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    return "a0: &a0 [ha]\n" + "".join(levels)


FILES = {
    "deep flow": (lambda: "[" * (20 * MIB), "nested deeper than 400"),
    "deep blocks": (lambda: "- " * MIB + "a", "nested deeper than 400"),
    "deep json": (lambda: '{"a":' * 5000 + "1" + "}" * 5000, "nested deeper than 400"),
    "aliases": (laughs, "aliases expand to more than 16 MiB"),
    "a cycle": (lambda: "a: &a [*a]", "contains it"),
    "tiny values": (lambda: "[" + "0," * (10 * MIB) + "0]", "more than 4 million"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit(name, clients, capped):
    make, cause = FILES[name]
    path = clients.write(make())
    capped(path).wait().expect(2, str(path), "line ", cause)


def test_a_file_without_end(clients, stub, capped):
    capped("/dev/zero").wait().expect(2, "/dev/zero", "the limit is 64 MiB")
    path = clients.write(stub.config({"tokenFile": "/dev/zero"}))
    capped(path).wait().expect(2, "tokenFile /dev/zero", "the limit is 64 MiB")


def test_long_names_and_many_contexts_are_within_the_caps(clients, stub, capped):
    config = stub.config()
    config["users"].append({"name": "n" * MIB, "user": {"as-groups": ["g"] * 5000}})
    entry = {"cluster": "hub", "user": "me"}
    config["contexts"] += [{"name": f"c{n}", "context": entry} for n in range(10_000)]
    path = clients.write(to_yaml(config, bare))
    capped(path, "--karmada-context", "c9999").wait().ok()
    refusal = capped(path, "--karmada-context", "none").wait().expect(2, "9996 more")
    assert len(refusal.stderr) < 500


def test_a_plugin_that_prints_without_end(clients, stub, capped):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "yes"}
    path = clients.write(json.dumps(stub.config({"exec": plugin})))
    capped(path).wait().expect(1, "plugin yes printed more than 1 MiB")


def test_a_reply_that_unpacks_without_end(clients, stub, capped):
    packer = zlib.compressobj(wbits=31)
    first, more = (packer.compress(b" " * MIB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    stub.answer = lambda _: Answer(
        itertools.chain([first], itertools.repeat(more)), headers={"Content-Encoding": "gzip"}
    )
    capped(clients.write(stub.config()), mib=900).wait().expect(1, "larger than 256 MiB")


def test_a_list_without_end(clients, stub, capped):
    stub.answer = lambda _: cluster_list(**{"continue": "again"})
    capped(clients.write(stub.config())).wait().expect(1, "is not a list that ends")


def test_a_watch_event_without_end(clients, stub, capped):
    endless = Answer(itertools.repeat(b"x" * MIB))
    stub.answer = lambda call: endless if "watch=true" in call.path else cluster_list()
    capped(clients.write(stub.config()), "--watch").wait_for("watch event larger than 32 MiB")


def test_f21_too_few_descriptors_get_one_clear_error(clients, stub, tmp_path):
    get = [clients.musterctl.path, "get", "clusters", "--kubeconfig", clients.write(stub.config())]
    prlimit = Program("prlimit", tmp_path)
    runs = [prlimit(f"--nofile={most}", "--core=0", *get) for most in (*range(4, 15), 32)]
    assert (runs[0].code, runs[-1].code) == (1, 0)
    for run in (run for run in runs if run.code != 0):
        assert run.expect(1, "too many open files", "ulimit -n").stderr.count("error: ") == 1
    listing = prlimit("--nofile=5", "--core=0", get[0], "token", "list", "-o", "json")
    assert listing.expect(1).json()["exitCode"] == 1


def test_f21_too_little_memory_gets_one_clear_error(clients, capped, tmp_path):
    message = "error: out of memory\n  next: raise the memory limit (ulimit -v, ulimit -d)\n"
    at_start = Program("prlimit", tmp_path)(
        "--as=61440000", "--core=0", clients.musterctl.path, "version"
    )
    assert at_start.code == 0 or at_start.expect(1).stderr == message
    assert capped("/dev/zero", mib=80).wait().expect(1).stderr == message


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def test_one_deep_object_blinds_nothing_and_is_never_written_in_part(fleet, hub, member1):
    def onion(name, depth):
        kind = {"apiVersion": "example.test/v1", "kind": "Onion"}
        return kind | {"metadata": {"name": name}, "spec": nested(depth)}

    for api in (hub, member1):
        api.create(definition("example.test/v1", "Onion"))
    fleet.join(member1)
    eventually(lambda: hub.create(onion("listed", 600)), "the new kind")
    selectors = [{"apiVersion": "example.test/v1", "kind": "Onion"}]
    policy = {"apiVersion": "policy.karmada.io/v1alpha1", "kind": "PropagationPolicy"}
    spec = {"resourceSelectors": selectors, "placement": {}}
    hub.create(policy | {"metadata": {"name": "all"}, "spec": spec})
    for name, depth in (("before", 100), ("watched", 600), ("after", 100)):
        hub.create(onion(name, depth))
        if depth < 500:
            copy = eventually(lambda name=name: member1.get("Onion", name), name)
            assert copy["spec"] == nested(depth)

    def is_refused(name):
        lines = (fleet.folder / "logs/core.log").read_text().splitlines()
        return any(name in line and "nested deeper than 500" in line for line in lines)

    for name in ("listed", "watched"):
        eventually(lambda name=name: is_refused(name), f"the refusal of {name}")
        assert hub.get("Onion", name)["spec"] == nested(600)
        assert not member1.get("Onion", name)
