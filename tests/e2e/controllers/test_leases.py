"""How the core coexists with Karmada's programs: their Leases, and `karmadactl unregister`."""

import datetime

from e2e.controllers.test_reconcile import LEASES
from harness import eventually
from harness.lifecycle import files, plain
from harness.propagation import copy_of, on, place


def test_f1_f2_a_live_holder_is_found_in_any_namespace_with_any_clock(fleet, hub, musterctl):
    fleet.stop("core")
    hub.apply(plain("Namespace", "karmada"))
    behind = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(minutes=10)
    spec = {
        "holderIdentity": "stock",
        "leaseDurationSeconds": 120,
        "renewTime": behind.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }
    version = "coordination.k8s.io/v1"
    hub.apply(*(plain("Lease", n, "karmada", apiVersion=version, spec=spec) for n in LEASES))

    refused = musterctl("reconcile", *files(hub))
    healthy = musterctl("doctor", *files(hub))
    for name in LEASES:
        hub.delete("Lease", name, "karmada")
    refused.expect(3, "Lease karmada/karmada-", "held by stock")
    healthy.ok()


def test_f13_a_pull_members_works_can_be_deleted_as_karmadactl_does(fleet, hub, member1):
    """`karmadactl unregister` deletes all of a member's Works every second, until it finds none."""
    fleet.register(member1)
    settings = plain("ConfigMap", "settings")
    place(hub, on("member1"), settings)
    hub.apply(*(plain("Namespace", f"team-{i}") for i in range(3)))
    eventually(lambda: copy_of(member1, settings) and member1.get("Namespace", "team-2"))
    home = "karmada-es-member1"

    def are_gone():
        found = hub.list("Work", home)
        for work in found:
            hub.delete("Work", work["metadata"]["name"], home)
        return not found

    eventually(are_gone, timeout=30)
    # The Cluster still exists, so the core creates the Works again.
    eventually(lambda: copy_of(member1, settings))
