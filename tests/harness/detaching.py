"""Helpers for the tests of `unjoin`, `unregister` and `reset`."""

import contextlib
import shlex
from collections.abc import Iterator

from harness.api import DISCOVERY, Api, Object
from harness.lifecycle import ATTACHMENTS, LABEL, files, plain, pull_files
from harness.runner import Result
from harness.waiting import eventually

MARKED_KINDS = ("ClusterRoleBinding", "ClusterRole", "ServiceAccount", "Secret", "Namespace")


def detach(mode: str, hub: Api, member: Api, with_member: bool = True) -> list[object]:
    """Returns the arguments of the command that undoes `mode`, which is `join` or `register`."""
    if mode == "join":
        return ["unjoin", member.name, *files(hub, member if with_member else None)]
    return ["unregister", member.name, *pull_files(hub, member)[: 4 if with_member else 2]]


def reset(member: Api, name: str = "") -> list[object]:
    return ["reset", name or member.name, "--cluster-kubeconfig", member.kubeconfig]


def notes(result: Result, kind: str) -> dict[str, Object]:
    """Returns a JSON report's notes of one kind, keyed by their object and in report order."""
    return {note["object"]: note for note in result.json()["notes"] if note["kind"] == kind}


def printed(text: str, start: str, member: Api) -> list[str]:
    """Returns the words from the first `start` in `text` to the end of that line, with the member's
    kubeconfig in place of MEMBER_KUBECONFIG.
    """
    line = text[text.index(start) :].splitlines()[0]
    return shlex.split(line.replace("MEMBER_KUBECONFIG", str(member.kubeconfig)))


def as_made_by(tool: str, api: Api) -> None:
    """Makes every object that musterctl has labelled look as if `tool` had created it."""
    for kind in ("Deployment", *MARKED_KINDS):
        for found in api.list(kind, labels=LABEL):
            meta = found["metadata"]
            manager = {"manager": tool, "operation": "Update", "apiVersion": found["apiVersion"]}
            manager |= {"fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": {"f:finalizers": {}}}}
            changes = {"labels": {LABEL: None}, "annotations": {ATTACHMENTS: None}}
            changes["managedFields"] = [manager]  # type: ignore[assignment]
            api.patch(kind, meta["name"], {"metadata": changes}, meta.get("namespace", ""))


@contextlib.contextmanager
def api_service_down(member: Api) -> Iterator[None]:
    """Registers an APIService whose Service is missing, so the member's discovery is partial."""
    group = "broken.example.com"
    spec: Object = {"group": group, "version": "v1", "insecureSkipTLSVerify": True}
    spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    spec["service"] = {"namespace": "default", "name": "absent"}
    version = "apiregistration.k8s.io/v1"
    member.create(plain("APIService", f"v1.{group}", apiVersion=version, spec=spec))

    def listed() -> str:
        groups = member.request("GET", "/apis", accept=DISCOVERY)["items"]
        return str([found for found in groups if found["metadata"]["name"] == group])

    try:
        eventually(lambda: "Stale" in listed(), "the gap")
        yield
    finally:
        member.delete("APIService", f"v1.{group}")
    eventually(lambda: group not in listed(), "whole discovery")
