"""Sets up workloads so that an outage of member1 triggers every way in which Karmada deletes a
member's objects.
"""

from harness import Api, condition, eventually
from harness.guard import taint_policy
from harness.lifecycle import deployment, is_ready, plain
from harness.propagation import on, place, service, works
from harness.workloads import never_starting
from stock.lab import restart_core
from stock.test_takeover import attach, lifeline

DIRECTLY = {"cluster": {"purgeMode": "Directly"}}
DIVIDED = {"replicaScheduling": {"replicaDivisionPreference": "Weighted"}}
ORDERED = {
    "clusterAffinities": [{"affinityName": m, "clusterNames": [m]} for m in ("member1", "member2")]
}


def config(name):
    return plain("ConfigMap", name, data={"colour": "blue"})


def app(name, replicas=1, **pod):
    template = never_starting(deployment(name, "default"))
    template["spec"]["replicas"] = replicas
    template["spec"]["template"]["spec"] |= pod
    return template


def attach_with_taint_policy(fleet, mode):
    """Attaches both members. Each gets a NoExecute taint while it is not Ready."""
    hub, (member1, member2) = fleet.hub, fleet.members
    restart_core(fleet)
    attach(fleet, member1, mode)
    attach(fleet, member2, "push")
    hub.apply(taint_policy())


def furnish(fleet, mode):
    """Attaches both members and propagates the workloads. The Deployments never become healthy, and
    Karmada always counts a ConfigMap as healthy.
    """
    hub, (member1, member2) = fleet.hub, fleet.members
    attach_with_taint_policy(fleet, mode)
    pinned, both = on("member1"), on("member1", "member2")
    place(hub, pinned, config("graceful"), service("graceful"), app("graceful"))
    place(hub, pinned, config("direct"), app("direct"), failover=DIRECTLY)
    place(hub, pinned | DIVIDED, app("divided", 3))
    place(hub, both, config("both"))
    place(hub, both | DIVIDED, app("split", 4))
    place(hub, ORDERED, config("ordered"), app("ordered"))
    place(hub, ORDERED, app("stalled"), failover=DIRECTLY)
    place(hub, pinned | {"clusterTolerations": [{"operator": "Exists"}]}, config("tolerant"))
    hub.apply(config("needed"))
    volumes = [{"name": "needed", "configMap": {"name": "needed"}}]
    place(hub, pinned, app("parent", volumes=volumes), propagateDeps=True)

    def is_applied():
        found = [*works(hub, member1).values(), *works(hub, member2).values()]
        return len(found) == 16 and all(condition(w, "Applied")["status"] == "True" for w in found)

    eventually(is_applied, "the applications", 120)


def uids(member: Api):
    """Returns the objects that Karmada manages in `default`, as {"Service web": its UID}."""
    return {
        f"{kind} {found['metadata']['name']}": found["metadata"]["uid"]
        for kind in ("ConfigMap", "Service", "Deployment")
        for found in member.list(kind, "default", "karmada.io/managed=true")
    }


def marked(hub, member):
    return {key for key, w in works(hub, member).items() if "deletionTimestamp" in w["metadata"]}


def placed_on(hub, member):
    return {
        "{kind} {name}".format(**binding["spec"]["resource"])
        for binding in hub.list("ResourceBinding")
        if member.name in [target["name"] for target in binding["spec"].get("clusters") or []]
    }


def short(description):
    return description.replace(" default/", " ")


def begin_outage(fleet, mode):
    fleet.stop(lifeline(fleet.members[0], mode))
    eventually(lambda: not is_ready(fleet.hub, "member1"), "the outage to show", 120)


def end_outage(fleet, mode):
    fleet.start(lifeline(fleet.members[0], mode))
    eventually(lambda: is_ready(fleet.hub, "member1"), "the member's return", 120)
