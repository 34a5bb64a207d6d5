"""Preconditions that tests against Karmada's own controllers have to establish."""


def restart_core(fleet):
    """Restarts Karmada's controllers, so that they remember no Cluster of an earlier test.

    The cluster status controller stops probing a push member only when a reconcile finds no Cluster
    of that name. One reconcile can block for 30 s if the reset removes the member's credentials. If
    a pull member has taken the name by then, the controller probes that member too, and keeps it
    Ready while its agent is down.
    """
    fleet.retire_core()
    fleet.start("core")
