"""Preconditions that tests against Karmada's own controllers have to establish."""

from harness import eventually


def restart_core(fleet):
    """Restarts Karmada's controllers, so that they remember no Cluster of an earlier test.

    The cluster status controller stops probing a push member only when a reconcile finds no Cluster
    of that name. One reconcile can block for 30 s if the reset removes the member's credentials. If
    a pull member has taken the name by then, the controller probes that member too, and keeps it
    Ready while its agent is down.
    """
    fleet.retire_core()
    fleet.start("core")


def await_no_taints(hub, name):
    """Waits until the Cluster has no taints. Karmada removes `not-ready` only after it has set
    Ready, which is all that `join` and `register` wait for.
    """
    eventually(lambda: not hub.get("Cluster", name)["spec"].get("taints"), f"no taint on {name}")


def await_impersonator(member):
    """Waits until both Works that Karmada creates for every new Cluster have been applied."""
    kinds = ("ClusterRole", "ClusterRoleBinding")
    eventually(
        lambda: all(member.get(kind, "karmada-impersonator") for kind in kinds),
        "the impersonator's RBAC",
    )
