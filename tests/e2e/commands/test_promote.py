"""`promote`, on members whose workload controllers would show any restart."""

import base64
import json
import re

import pytest

from harness import condition, consistently, eventually
from harness.lifecycle import account_token, deployment, files, plain, write_kubeconfig
from harness.propagation import POLICIES, adding, copy_of, definition, on, override, place, targets
from harness.workloads import await_namespace, await_settled

MANAGED = "karmada.io/managed"
RBAC = "rbac.authorization.k8s.io/v1"
PASSWORD = base64.b64encode(b"correct horse battery").decode()


@pytest.fixture
def promote(fleet, hub, member1, member2, musterctl):
    """Attaches both members, and returns a function that promotes from member1's `shop`."""
    fleet.join(member1)
    fleet.join(member2)
    member1.create(plain("Namespace", "shop"))
    await_namespace(member1, "shop")
    return lambda *args: musterctl("promote", "-n", "shop", "-C", "member1", *files(hub), *args)


def config(name, **data):
    return plain("ConfigMap", name, "shop", data=data)


def using(name, *config_maps):
    workload = deployment(name, "shop")
    sources = [{"configMapRef": {"name": one}} for one in config_maps]
    workload["spec"]["template"]["spec"]["containers"][0]["envFrom"] = sources
    return workload


def autoscaler(workload):
    name = workload["metadata"]["name"]
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": workload["kind"], "name": name}}
    spec |= {"minReplicas": 1, "maxReplicas": 5}
    return plain("HorizontalPodAutoscaler", name, "shop", apiVersion="autoscaling/v2", spec=spec)


def claim_spec():
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def stateful_set(name):
    workload = deployment(name, "shop") | {"kind": "StatefulSet"}
    workload["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "d"}, "spec": claim_spec()}]
    return workload


def job(name, **more):
    template = deployment(name, "shop")["spec"]["template"]
    spec = {"template": {"spec": template["spec"] | {"restartPolicy": "Never"}}, **more}
    return plain("Job", name, "shop", apiVersion="batch/v1", spec=spec)


def grant(name, kind):
    """Returns a RoleBinding of the Role `reader` to a subject of that kind."""
    subject = {"kind": kind, "name": name}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"}
    return plain("RoleBinding", name, "shop", apiVersion=RBAC, subjects=[subject], roleRef=role)


def customize(hub, api_version, kind, **scripts):
    spec = {"target": {"apiVersion": api_version, "kind": kind}}
    spec["customizations"] = {name: {"luaScript": text} for name, text in scripts.items()}
    version = "config.karmada.io/v1alpha1"
    hub.apply(plain("ResourceInterpreterCustomization", "own", apiVersion=version, spec=spec))


def application(member):
    """Creates an application on the member, and returns its objects once they have settled."""
    web = using("web", "web", "kube-root-ca.crt")
    pod = web["spec"]["template"]
    pod["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"}
    pod["spec"]["serviceAccountName"] = "web"
    pod["spec"]["volumes"] = [
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "login", "secret": {"secretName": "login"}},
    ]
    daemon = deployment("logs", "shop") | {"kind": "DaemonSet"}
    del daemon["spec"]["replicas"]
    idle = deployment("idle", "shop")
    idle["spec"]["replicas"] = 0
    balanced = {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
    balanced |= {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    objects = [
        config("web", colour="blue", enabled="no"),
        plain("Secret", "login", "shop", data={"password": PASSWORD}),
        plain("ServiceAccount", "web", "shop"),
        plain("PersistentVolumeClaim", "data", "shop", spec=claim_spec()),
        *(web, autoscaler(web), stateful_set("db"), daemon, idle),
        plain("Service", "web", "shop", spec=balanced),
        plain("Service", "db", "shop", spec={"clusterIP": "None", "selector": {"app": "db"}}),
    ]
    text = json.dumps(plain("List", "", items=objects))
    member.kubectl("apply", "-f", "-", stdin=text).ok()
    await_settled(member, *objects)
    eventually(lambda: len(member.list("Pod", "shop")) == 3, "the Pods")
    return objects


def running(member, objects):
    """Returns what must not change: each object's UID and content, and the UIDs of the Pods."""
    found = {}
    for obj in [*(copy_of(member, o) for o in objects), *member.list("Pod", "shop")]:
        content = {k: v for k, v in obj.items() if k not in ("metadata", "status")}
        found[f"{obj['kind']} {obj['metadata']['name']}"] = (obj["metadata"]["uid"], content)
    return found


def is_managed(member, obj):
    return copy_of(member, obj)["metadata"].get("labels", {}).get(MANAGED) == "true"


def results(result):
    return {f"{o['kind']} {o['name']}": o["result"] for o in result.json()["objects"]}


def test_a_namespace_is_taken_over_in_place(promote, hub, member1, member2):
    objects = application(member1)
    token = plain("Secret", "token", "shop", type="kubernetes.io/service-account-token")
    token["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "web"}
    copied = {"annotations": {"kapp.k14s.io/original": PASSWORD}}
    member1.patch("Secret", "login", {"metadata": copied}, "shop")
    member1.apply(token, plain("Secret", "release", "shop", type="helm.sh/release.v1"))
    before = running(member1, objects)

    planned = promote("--all", "--dry-run", "-o", "json").ok()
    assert not hub.get("Namespace", "shop")
    done = promote("--all", "-o", "json").ok()
    assert PASSWORD not in planned.stdout + planned.stderr + done.stdout + done.stderr
    written = [sorted((s["kind"], s["name"]) for s in r.json()["steps"]) for r in (planned, done)]
    assert written[0] == written[1]
    promoted = {key for key, result in results(done).items() if result != "skipped"}
    assert promoted == {
        "Namespace shop",
        *(f"{o['kind']} {o['metadata']['name']}" for o in objects),
    }
    assert all(is_managed(member1, obj) for obj in objects)
    assert results(done)["PersistentVolumeClaim d-db-0"] == "skipped"
    consistently(lambda: running(member1, objects) == before, 2)
    assert not member2.get("Namespace", "shop")
    assert "add that member to ClusterPropagationPolicy shop-" in done.stderr
    assert promote("--all", "-o", "json").ok().json()["steps"] == []

    # The member's autoscaler keeps the replicas, and a change of the template arrives.
    member1.patch("Deployment", "web", {"spec": {"replicas": 2}}, "shop")
    hub.patch("Deployment", "web", {"metadata": {"labels": {"edited": "yes"}}}, "shop")
    eventually(lambda: member1.get("Deployment", "web", "shop")["metadata"]["labels"]["edited"])
    assert member1.get("Deployment", "web", "shop")["spec"]["replicas"] == 2

    # A later object joins the same policy.
    member1.create(config("late"))
    lines = promote("--all").ok().stdout
    assert "ResourceTemplate ConfigMap (shop/late) is created" in lines
    assert "(shop/promoted-from-member1) is updated" in lines

    # The templates work on a second member.
    both = {"spec": {"placement": on("member1", "member2")}}
    (namespace_policy,) = hub.list("ClusterPropagationPolicy")
    hub.patch("ClusterPropagationPolicy", namespace_policy["metadata"]["name"], both)
    eventually(lambda: member2.get("Namespace", "shop"))
    hub.patch("PropagationPolicy", "promoted-from-member1", both, "shop")
    await_settled(member2, *objects)


@pytest.mark.long
def test_the_printed_manifests_have_the_same_effect(promote, hub, member1):
    objects = application(member1)
    before = running(member1, objects)
    printed = promote("--all", "-o", "yaml").ok()
    assert not hub.get("Namespace", "shop")
    assert "Secret shop/login: the output has its values" in printed.stderr
    for word in ("uid", "status:", "resourceVersion", "volumeName", "clusterIP: 1", "last-applied"):
        assert word not in printed.stdout
    hub.kubectl("apply", "-f", "-", stdin=printed.stdout).ok()
    eventually(lambda: all(is_managed(member1, obj) for obj in objects))
    consistently(lambda: running(member1, objects) == before, 2)
    assert promote("--all", "-o", "json").ok().json()["steps"] == []
    again = promote("--all", "-o", "yaml").ok().stdout
    assert again.count("\n---\n") == printed.stdout.count("\n---\n")


@pytest.mark.long
def test_dependencies_and_deleting_the_templates(promote, hub, member1):
    web, other = using("web", "web", "kube-root-ca.crt"), config("other")
    member1.apply(config("web", colour="blue"), other, web)
    await_settled(member1, web)
    before = running(member1, [web, config("web")])
    lines = promote("deploy", "web", "-d").ok().stdout.splitlines()
    for line in (
        "ResourceTemplate (shop/web) is created successfully",
        'Resource "apps/v1, Resource=deployments"(shop/web) is promoted successfully',
        'Dependency resource "/v1, Resource=configmaps"(shop/web) is promoted successfully',
    ):
        assert line in lines
    assert is_managed(member1, config("web")) and not copy_of(hub, other)
    assert len(hub.list("PropagationPolicy", "shop")) == 1
    assert "already managed" in promote("deployment/web").ok().stdout

    hub.delete("Namespace", "shop")
    eventually(lambda: not is_managed(member1, web), "the Deployment to be released")
    eventually(lambda: not is_managed(member1, config("web")), "the ConfigMap to be released")
    eventually(lambda: not is_managed(member1, plain("Namespace", "shop")))
    assert "deletionTimestamp" not in member1.get("Namespace", "shop")["metadata"]
    assert running(member1, [web, config("web")]) == before


@pytest.mark.long
def test_a_job_does_not_run_again_and_a_pod_stays(promote, member1):
    once, expiring = job("once"), job("expiring", ttlSecondsAfterFinished=3600)
    pod = plain("Pod", "bare", "shop", spec=deployment("bare", "")["spec"]["template"]["spec"])
    member1.apply(once, expiring, pod)
    await_settled(member1, once, expiring)
    eventually(lambda: copy_of(member1, pod)["status"]["phase"] == "Running")
    before = running(member1, [once])
    promote("job", "expiring").expect(3, "ttlSecondsAfterFinished")
    member1.create(job("unfinished", suspend=True))
    promote("jobs,pods", "--all").expect(1, "nothing that was selected can be promoted")
    assert "uid" not in promote("job", "once", "-o", "yaml").ok().stdout
    assert "nodeName" not in promote("pod", "bare", "-o", "yaml").ok().stdout
    promote("job", "once").ok()
    promote("pod", "bare").ok()
    assert is_managed(member1, once) and is_managed(member1, pod)
    consistently(lambda: running(member1, [once]) == before, 2)


def test_what_cannot_be_promoted_is_refused_by_name(promote, hub, member1, member2, musterctl):
    db = stateful_set("db")
    foreign = config("foreign")
    foreign["metadata"]["labels"] = {MANAGED: "true"}
    member1.apply(db, autoscaler(db), foreign, config("web"))
    await_settled(member1, db)
    for args, cause in {
        ("pod", "db-0"): "owned by StatefulSet db",
        ("pvc", "d-db-0"): "its StatefulSet makes",
        ("sts", "db"): "HorizontalPodAutoscaler db scales it",
        ("cm", "kube-root-ca.crt"): "each cluster makes its own",
        ("sa", "default"): "each cluster makes its own",
        ("cm", "foreign"): "another control plane",
        ("clusterrole", "karmada-controller-manager:karmada-member1"): "agent or credentials",
        ("namespace", "kube-system"): "does not propagate",
        ("--all", "-n", "karmada-cluster"): "does not propagate",
        ("cm", "web", "--cluster-kubeconfig", member2.kubeconfig): "another cluster",
    }.items():
        promote(*args).expect(3, cause)
    promote("cm", "absent").expect(1, "no such object")
    promote("-l", "app=absent").expect(1, "no object on the member matches")
    promote("nonsense", "web").expect(2, "serves no kind")
    musterctl("cordon", "member1", *files(hub)).ok()
    promote("cm", "web").expect(3, "has the taint")
    assert not hub.get("Namespace", "shop") and not hub.list("ClusterPropagationPolicy")

    line = ("__completeNoDesc", "promote", *files(hub), "-C", "member1", "-n", "shop", "cm", "w")
    eventually(lambda: musterctl(*line).ok().stdout.startswith("web\n"), "the completion")


def test_existing_templates_and_policies_never_reach_the_object(promote, hub, member1, member2):
    names = ("differs", "theirs", "overridden", "needed", "outranked", "contested")
    member1.apply(*(config(name, colour="blue") for name in names), using("web", "local"))
    owner = copy_of(member1, config("needed"))["metadata"]
    owned = config("local", colour="blue")
    owned["metadata"]["ownerReferences"] = [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "needed", "uid": owner["uid"]}
    ]
    member1.create(owned)
    hub.apply(plain("Namespace", "shop"), config("differs", colour="red"), config("local"))
    place(hub, on("member2"), config("theirs", colour="blue"))
    place(hub, on("member2"), using("remote", "needed"), propagateDeps=True)
    override(hub, "member1", config("overridden"), labelsOverrider=adding("a", "b"))
    eventually(lambda: copy_of(member2, config("theirs")))
    eventually(lambda: "needed" in json.dumps(hub.list("ResourceBinding", "shop")))

    promote("cm", "differs").expect(3, "differs in data.colour")
    promote("cm", "theirs").expect(3, "is propagated to member2")
    promote("cm", "overridden").expect(3, "override policy (overridden)")
    promote("cm", "needed").expect(3, "Deployment shop/remote depends on it")
    promote("deployment", "web", "-d").expect(3, "ConfigMap shop/local")
    promote("cm", "contested", "--policy-name", "theirs").expect(3, "already exists")
    promote("namespace", "shop").expect(3, "propagated to every member")

    def broad(priority):
        spec = {"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap"}]}
        spec |= {"placement": on("member2"), "priority": priority}
        hub.apply(plain("PropagationPolicy", "all", "shop", apiVersion=POLICIES, spec=spec))

    broad(1)
    promote("cm", "outranked").expect(3, "PropagationPolicy shop/all would claim")
    broad(0)
    promote("cm", "contested", "-o", "yaml").expect(3, "before the printed policy")
    promote("cm", "contested", "--auto-create-policy=false").expect(3, "shop/all would claim")
    promote("cm", "contested").ok()
    assert targets(hub, config("contested")) == ["member1"]
    assert not copy_of(member2, config("contested"))
    assert "kind: PropagationPolicy" in promote("cm", "contested", "-o", "yaml").ok().stdout
    for name in (*names, "local"):
        assert copy_of(member1, config(name))["data"] == {"colour": "blue"}
        assert is_managed(member1, config(name)) == (name == "contested")


@pytest.mark.long
def test_a_custom_resource_of_a_pull_member(fleet, hub, member1, musterctl):
    crd = definition("example.io/v1", "Widget")
    widget = plain("Widget", "blue", "default", apiVersion="example.io/v1", spec={"uses": "paint"})
    paint = plain("ConfigMap", "paint", "default")
    member1.apply(crd, widget, paint)
    fleet.register(member1)
    script = """function GetDependencies(o)
      return {{apiVersion = "v1", kind = "ConfigMap", namespace = "default", name = o.spec.uses}}
    end"""
    customize(hub, "example.io/v1", "Widget", dependencyInterpretation=script)

    def promote(*args):
        return musterctl("promote", *args, "-C", "member1", *files(hub, member1))

    promote("widget", "blue").expect(3, "promote crd widgets.example.io -C member1")
    promote("crd", "widgets.example.io").ok()
    eventually(lambda: condition(copy_of(hub, crd), "Established")["status"] == "True")
    hub.resource("Widget")
    found = results(promote("widget", "blue", "-d", "-o", "json").ok())
    assert found == {"Widget blue": "promoted", "ConfigMap paint": "promoted"}
    assert is_managed(member1, widget) and is_managed(member1, paint)


@pytest.mark.long
def test_a_template_that_the_control_plane_cannot_hold_is_not_created(promote, hub, member1):
    spec = {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30123}]}
    hub.create(plain("Service", "earlier", "default", spec=spec))
    member1.create(plain("Service", "web", "shop", spec=spec))
    promote("service", "web").expect(3, "nodePort 30123, which Service default/earlier has")

    crd = definition("example.io/v1", "Gadget")
    gadget = plain("Gadget", "red", "shop", apiVersion="example.io/v1", spec={"size": 3})
    member1.apply(crd, gadget)
    older = {"type": "object", "properties": {"spec": {"type": "object"}}}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = older
    hub.apply(crd)
    hub.resource("Gadget")
    promote("gadget", "red").expect(1, "but change spec.size")
    assert not copy_of(hub, gadget) and not hub.list("PropagationPolicy", "shop")


def test_a_namespace_is_promoted_without_what_is_unsafe_or_excluded(promote, hub, member1):
    db, secret = stateful_set("db"), plain("Secret", "login", "shop")
    reader = plain("Role", "reader", "shop", apiVersion=RBAC)
    member1.apply(db, autoscaler(db), secret, using("web", "taken"), config("taken", colour="blue"))
    member1.apply(reader, grant("web", "ServiceAccount"), grant("developers", "Group"))
    hub.apply(plain("Namespace", "shop"), config("taken", colour="red"))

    promote("--all").expect(3, "leave it out with --exclude configmaps/taken")
    promote("--all", "--exclude", "cm/takne").expect(1, "check the name in --exclude")
    promote("--all", "--exclude", "nonsense").expect(2, "serves no kind")
    promote("deploy", "web", "-d", "--exclude", "cm").expect(3, "depends on ConfigMap shop/taken")
    rest = ("--all", "--exclude", "configmaps/taken,secrets", "-o", "json")
    found = results(promote(*rest).ok())
    assert {key for key, result in found.items() if result != "skipped"} == {
        *("Deployment web", "HorizontalPodAutoscaler db", "Role reader", "RoleBinding web")
    }
    assert not copy_of(hub, secret) and not copy_of(hub, grant("developers", "Group"))
    assert copy_of(member1, config("taken"))["data"] == {"colour": "blue"}

    customize(hub, "apps/v1", "StatefulSet", retention="function Retain(d, o) return d end")
    promote("sts", "db").expect(3, "HorizontalPodAutoscaler db scales it")
    script = "function Retain(d, o) d.spec.replicas = o.spec.replicas return d end"
    customize(hub, "apps/v1", "StatefulSet", retention=script)
    assert results(promote(*rest).ok())["StatefulSet db"] == "promoted"
    assert "grants the role on the control plane" in promote("rolebinding/developers").ok().stderr


@pytest.mark.long
def test_a_second_member_is_told_how_to_share_the_templates(promote, hub, member1, member2):
    member1.apply(config("web", colour="blue"))
    member2.apply(plain("Namespace", "shop"), config("web", colour="red"))
    promote("--all").ok()
    edit = ("add member2 to the placement", "promoted-from-member1")
    promote("--all", "-C", "member2").expect(3, "differs in data.colour", "OverridePolicy", *edit)
    keep = [{"path": "/data/colour", "operator": "replace", "value": "red"}]
    override(hub, "member2", config("web"), plaintext=keep)
    promote("--all", "-C", "member2").expect(3, "would not change the object", *edit)

    both = {"spec": {"placement": on("member1", "member2")}}
    hub.patch("PropagationPolicy", "promoted-from-member1", both, "shop")
    eventually(lambda: is_managed(member2, config("web")))
    assert copy_of(member2, config("web"))["data"] == {"colour": "red"}
    assert "already managed" in promote("--all", "-C", "member2").ok().stdout


@pytest.mark.long
def test_an_edit_on_the_member_is_not_reverted_silently(promote, fleet, hub, member1, musterctl):
    member1.apply(config("web", colour="blue"))
    promote("cm", "web", "--auto-create-policy=false").ok()
    member1.patch("ConfigMap", "web", {"data": {"colour": "red"}}, "shop")
    promote("cm", "web").expect(3, "from an earlier promotion", "delete that template")
    hub.delete("ConfigMap", "web", "shop")

    fleet.stop("core")
    waiting = musterctl.start("promote", "cm", "web", "-n", "shop", "-C", "member1", *files(hub))
    waiting.wait_for("Waiting for Karmada")
    member1.patch("ConfigMap", "web", {"data": {"colour": "green"}}, "shop")
    waiting.wait().expect(1, "Karmada reverts data.colour", "make the same change")


@pytest.mark.long
def test_the_documented_permissions_are_enough(promote, hub, member1, tmp_path):
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    reader = plain("Role", "reader", "shop", apiVersion=RBAC, rules=[rule])
    objects = [config("web"), reader, grant("web", "ServiceAccount")]
    member1.apply(*objects)
    hub.create(plain("Namespace", "shop"))
    ours, theirs = (
        write_kubeconfig(tmp_path / api.name, api, {"token": account_token(api, "promoter")})
        for api in (hub, member1)
    )

    def allow(api, name, verbs, resources, *scope):
        api.kubectl("create", "clusterrole", name, "--verb", verbs, "--resource", resources).ok()
        subject = (f"--clusterrole={name}", "--serviceaccount=default:promoter", *scope)
        api.kubectl("create", "rolebinding" if scope else "clusterrolebinding", name, *subject).ok()

    groups, kinds = ("cluster", "policy", "work", "config"), "configmaps,roles,rolebindings"
    allow(hub, "karmada", "get,list,watch", ",".join(f"*.{g}.karmada.io" for g in groups))
    allow(hub, "namespaces", "get", "namespaces")
    allow(hub, "kinds", "get,list,watch,create", kinds, "-n", "shop")
    allow(member1, "kinds", "get,list,watch", kinds, "-n", "shop")
    allow(member1, "namespaces", "get", "namespaces")
    args = ("--all", "--kubeconfig", ours, "--cluster-kubeconfig", theirs)
    args += (
        "--exclude",
        eventually(lambda: re.search(r"--exclude (\S+)", promote(*args).stderr))[1],
    )
    eventually(lambda: "permission to create propagationpolicies in shop" in promote(*args).stderr)
    assert not copy_of(hub, config("web"))
    allow(hub, "policies", "create,patch", "propagationpolicies", "-n", "shop")
    eventually(lambda: "lack permission" not in promote(*args, "--dry-run").stderr)
    promote(*args).ok()
    assert all(is_managed(member1, obj) for obj in objects)


def test_exit_0_means_that_karmada_has_taken_over(promote, fleet, member1):
    member1.apply(config("web"), config("unclaimed"))
    alone = promote("cm", "unclaimed", "--auto-create-policy=false", "-o", "json").ok()
    assert results(alone)["ConfigMap unclaimed"] == "unclaimed"
    fleet.stop("core")
    assert "promoted successfully" not in promote("cm", "web", "--wait=3s").expect(4).stdout
    assert (
        results(promote("cm", "web", "--wait=0", "-o", "json").ok())["ConfigMap web"] == "pending"
    )
    fleet.start("core")
    assert promote("cm", "web", "-o", "json").ok().json()["steps"] == []
    assert is_managed(member1, config("web"))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("deployment web", "the cluster cannot be empty"),
        ("deployment -C m", "exactly one of"),
        ("namespace shop --all -C m", "--all -n NAMESPACE"),
        ("--all -C m", "needs the namespace"),
        ("--selector= -C m", "is empty"),
        ("cm ../secrets/x -C m", "not the name of an object"),
        ("--all -n shop -C m --exclude cm/", "neither KIND nor KIND/NAME"),
        ("cm web -C m --policy-name Web", "not a valid name"),
        ("secret web -C m -o yaml --dry-run", "writes nothing by itself"),
    ],
)
def test_wrong_usage(musterctl, args, cause):
    musterctl("promote", *args.split()).expect(2, cause)
