"""Helpers for the tests of `invite`, of the agent's settings, and of pull members in fleets."""

from typing import Any

from harness.api import Api, Object
from harness.fleet import Fleet
from harness.lifecycle import files, is_ready
from harness.runner import Result
from harness.waiting import eventually


def invite(fleet: Fleet, *flags: object, name: str = "member1") -> Result:
    return fleet.musterctl("invite", name, *files(fleet.hub), *flags)


def await_ready(hub: Api, name: str = "member1") -> None:
    eventually(lambda: is_ready(hub, name), f"{name} to be Ready", 180)


def by_kind(api: Api, manifests: str) -> dict[str, Object]:
    """Parses the manifests with kubectl."""
    return {obj["kind"]: obj for obj in api._parse(manifests)}


def pod_of(workload: Object) -> Any:
    return workload["spec"]["template"]["spec"]


def agent_pod(member: Api) -> Any:
    return pod_of(member.get("Deployment", "karmada-agent", "karmada-system"))
