"""Helpers for the tests of `upgrade` and of `get clusters -o wide`."""

from harness.api import Api, Object
from harness.runner import Result

IMAGE = "example.invalid/karmada-agent"
# Flags of `register`. `upgrade` waits to see both Leases renewed, so these make it quick.
QUICK_LEASES = (
    "--karmada-agent-arg=--cluster-lease-duration=2s",
    "--karmada-agent-arg=--leader-elect-retry-period=300ms",
)


def to_image(tag: str) -> list[str]:
    """The flags of an upgrade to this tag. A Pod with the tag `fake` never starts."""
    return [f"--karmada-agent-image={IMAGE}:{tag}", "--min-ready=1s"]


def agent(member: Api, name: str = "karmada-agent", ns: str = "karmada-system") -> Object:
    found: Object = member.get("Deployment", name, ns)
    return found


def agent_image(member: Api) -> str:
    return str(agent(member)["spec"]["template"]["spec"]["containers"][0]["image"])


def upgrade_record(hub: Api, name: str) -> str:
    annotations = hub.get("Cluster", name)["metadata"].get("annotations", {})
    return str(annotations.get("musterctl.karmada.io/upgrade", ""))


def results(run: Result) -> dict[str, str]:
    return {member["name"]: member["result"] for member in run.json()["members"]}


def wide_rows(run: Result) -> dict[str, dict[str, str]]:
    """Each row of `get clusters -o wide`, by the Cluster's name and then by heading."""
    header, *rows = (line.split() for line in run.ok().stdout.splitlines())
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}
