"""A realistic application that many tests share, and a fake operator for its custom resource."""

import contextlib
import copy
import threading
from collections.abc import Iterable, Iterator, Sequence

from harness import state
from harness.api import Api, Object
from harness.lifecycle import plain
from harness.propagation import POLICIES, definition, place, selectors
from harness.waiting import eventually
from harness.workloads import await_namespace, await_settled

DATABASES = "example.com/v1"
STORAGE = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
HEALTH_SCRIPT = """
function InterpretHealth(object)
  return object.status ~= nil and object.status.ready == true
end
"""


def _pod(name: str, *sources: Object, **spec: object) -> Object:
    container = {
        "name": name,
        "image": f"example.invalid/{name}:1",
        "envFrom": list(sources),
        "resources": {"requests": {"cpu": "10m"}},
    }
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **spec}}


def _claim_volume(claim: Object) -> Object:
    name = claim["metadata"]["name"]
    return {"name": name, "persistentVolumeClaim": {"claimName": name}}


def mounting(workload: Object, claim: Object) -> Object:
    """Returns a copy of a Deployment, StatefulSet or Job whose Pods have the claim as a volume."""
    changed = copy.deepcopy(workload)
    changed["spec"]["template"]["spec"].setdefault("volumes", []).append(_claim_volume(claim))
    return changed


class Application:
    """Each attribute is a resource template, which a test may change before calling `place`.

    An arrow means "refers to":

        ingress -> service -> deployment -> config, secret     autoscaler, budget -> deployment
        db_service -> stateful_set -> secret                   its claim is data-db-0
        job -> secret                                          cron_job -> claim
        database, of the kind that crd defines                 its claim is orders-data

    The CronJob never runs during a test. A member's garbage collector takes up to 30 s to discover
    the CRD, and until then does not delete the claim of a deleted Database.
    """

    def __init__(self, ns: str = "shop", when_deleted: str = "Retain"):
        """`when_deleted` is the StatefulSet's retention policy for its claims."""
        self.ns = ns
        config, secret = {"configMapRef": {"name": "web"}}, {"secretRef": {"name": "password"}}
        self.config = plain("ConfigMap", "web", ns, data={"colour": "blue"})
        self.secret = plain("Secret", "password", ns, stringData={"password": "example"})
        self.claim = self._of("v1", "PersistentVolumeClaim", "backups", **STORAGE)

        web = {"matchLabels": {"app": "web"}}
        pods = _pod("web", config, secret)
        self.deployment = self._of(
            "apps/v1", "Deployment", "web", replicas=2, selector=web, template=pods
        )
        self.service = self._of(
            "v1", "Service", "web", selector={"app": "web"}, ports=[{"port": 80}]
        )
        backend = {"service": {"name": "web", "port": {"number": 80}}}
        paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
        rules = [{"host": "shop.example.com", "http": {"paths": paths}}]
        self.ingress = self._of("networking.k8s.io/v1", "Ingress", "web", rules=rules)
        target = selectors([self.deployment])[0]
        self.autoscaler = self._of(
            "autoscaling/v2", "HorizontalPodAutoscaler", "web", scaleTargetRef=target, maxReplicas=9
        )
        self.budget = self._of(
            "policy/v1", "PodDisruptionBudget", "web", selector=web, minAvailable=1
        )

        self.db_service = self._of(
            "v1", "Service", "db", clusterIP="None", selector={"app": "db"}, ports=[{"port": 5432}]
        )
        self.stateful_set = self._of(
            "apps/v1",
            "StatefulSet",
            "db",
            replicas=1,
            serviceName="db",
            selector={"matchLabels": {"app": "db"}},
            template=_pod("db", secret),
            volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": copy.deepcopy(STORAGE)}],
            persistentVolumeClaimRetentionPolicy={"whenDeleted": when_deleted},
        )

        pods = _pod("migrate", secret, restartPolicy="Never")
        self.job = self._of("batch/v1", "Job", "migrate", template=pods)
        pods = _pod("backup", restartPolicy="Never", volumes=[_claim_volume(self.claim)])
        backup = {"spec": {"template": pods}}
        self.cron_job = self._of(
            "batch/v1", "CronJob", "backup", schedule="0 3 29 2 *", jobTemplate=backup
        )

        self.crd = definition(DATABASES, "Database")
        self.database = self._of(DATABASES, "Database", "orders", storage="1Gi")
        rule = {
            "target": {"apiVersion": DATABASES, "kind": "Database"},
            "customizations": {"healthInterpretation": {"luaScript": HEALTH_SCRIPT}},
        }
        self.health_rule = plain(
            "ResourceInterpreterCustomization",
            "databases",
            apiVersion="config.karmada.io/v1alpha1",
            spec=rule,
        )

    def _of(self, api_version: str, kind: str, name: str, **spec: object) -> Object:
        return plain(kind, name, self.ns, apiVersion=api_version, spec=copy.deepcopy(spec))

    @property
    def web(self) -> list[Object]:
        """The long-running parts that have no persistent volume."""
        front = [self.deployment, self.service, self.ingress, self.autoscaler, self.budget]
        return [*front, self.config, self.secret]

    @property
    def parts(self) -> list[Object]:
        """Every template except the CRD and its health rule, which `place` adds when needed."""
        stateful = [self.stateful_set, self.db_service, self.cron_job, self.claim, self.database]
        return [*self.web, self.job, *stateful]

    def place(self, hub: Api, placement: Object, *parts: Object, **spec: object) -> None:
        """Creates these parts (by default all) and one PropagationPolicy named after the first.

        The namespace, and the CRD if a Database is among the parts, go to every attached member.
        """
        parts = parts or tuple(self.parts)
        hub.apply(plain("Namespace", self.ns))
        if any(part["kind"] == "Database" for part in parts):
            self.place_crd(hub, {})
            hub.apply(self.health_rule)
            eventually(lambda: all(map(_serves_databases, hub.list("Cluster"))), "the CRD", 120)
        place(hub, placement, *parts, **spec)

    def place_crd(self, hub: Api, placement: Object) -> None:
        spec = {"resourceSelectors": selectors([self.crd]), "placement": placement}
        hub.apply(
            plain("ClusterPropagationPolicy", "crd", apiVersion=POLICIES, spec=spec), self.crd
        )

    def await_on(self, member: Api, *parts: Object) -> dict[str, str]:
        """Waits until these parts (by default all) run on the member, and returns `record`."""
        parts = parts or tuple(self.parts)
        await_settled(member, *parts)
        if any("namespace" in part["metadata"] for part in parts):
            await_namespace(member, self.ns)
        return self.record(member)

    def record(self, member: Api) -> dict[str, str]:
        """Returns the UIDs of the namespace, its contents, the CRD and every PersistentVolume on
        the member, in the format of `snapshot`. Compare two records with `==` or `lost`.
        """
        own = (f"Namespace {self.ns}", f"CustomResourceDefinition {self.crd['metadata']['name']}")
        found = {
            key: uid
            for key, uid in state.snapshot(member).items()
            if key in own or f" {self.ns}/" in key or key.startswith("PersistentVolume ")
        }
        for claim in member.list("PersistentVolumeClaim", self.ns):
            key = f"PersistentVolumeClaim {self.ns}/{claim['metadata']['name']}"
            found[key] = f"{found.get(key)} on {claim['spec'].get('volumeName')}"
        return found


def volumes(record: dict[str, str]) -> dict[str, str]:
    """Returns the PersistentVolumeClaims and PersistentVolumes in a record."""
    return {key: value for key, value in record.items() if key.startswith("PersistentVolume")}


def lost(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """Returns the objects that were deleted, are terminating, or have another UID or volume."""
    return sorted(key for key, value in before.items() if after.get(key) != value)


def _serves_databases(cluster: Object) -> bool:
    served = cluster["status"]["apiEnablements"]
    return any(
        resource["kind"] == "Database"
        for group in served
        if group["groupVersion"] == DATABASES
        for resource in group["resources"]
    )


def _operate(member: Api, databases: Iterable[Object]) -> None:
    for database in databases:
        meta = database["metadata"]
        if "deletionTimestamp" in meta or database.get("status", {}).get("ready"):
            continue
        name, ns = f"{meta['name']}-data", meta["namespace"]
        claim = member.get("PersistentVolumeClaim", name, ns)
        if not claim:
            owner = {"apiVersion": DATABASES, "kind": "Database", "controller": True}
            claim = plain("PersistentVolumeClaim", name, ns, spec=STORAGE)
            claim["metadata"]["ownerReferences"] = [owner | {k: meta[k] for k in ("name", "uid")}]
            member.create(claim)
        elif claim["status"].get("phase") == "Bound":
            member.patch("Database", meta["name"], {"status": {"ready": True}}, ns, "status")


@contextlib.contextmanager
def operator(members: Sequence[Api]) -> Iterator[None]:
    """Runs a fake Database operator on these members.

    The operator creates a PersistentVolumeClaim that each new Database owns, and marks the Database
    ready once the claim is bound. After that it does not recreate a deleted claim.
    """
    stopping = threading.Event()

    def run() -> None:
        while not stopping.wait(0.3):
            for member in members:
                # The member may be down, or lack the CRD or the namespace.
                with contextlib.suppress(OSError):
                    found = member.request("GET", f"/apis/{DATABASES}/databases")
                    _operate(member, found["items"])

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
