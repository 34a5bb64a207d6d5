"""Admission webhooks and controllers that deny or change the core's writes to a push member."""

import json

import pytest

from harness import condition, consistently, eventually
from harness.lifecycle import plain
from harness.propagation import copy_of, events, on, place, works
from harness.stub import Answer, b64

SETTINGS = plain("ConfigMap", "settings", data={"colour": "blue"})


@pytest.fixture
def webhook(fleet, member1, stub):
    """Joins member1, and yields a function that installs a mutating webhook there for the ConfigMap
    `settings`. The function's argument `judge` returns the response to each admission request.
    """
    fleet.join(member1)
    kind = "MutatingWebhookConfiguration"

    def install(judge):
        def answer(call):
            review = json.loads(call.body)
            request = review.pop("request")
            return Answer(review | {"response": {"uid": request["uid"], **judge(request)}})

        stub.answer = answer
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
        hook = {
            "name": "policy.example.test",
            "clientConfig": {"url": stub.url, "caBundle": stub.pki.data("ca.crt")},
            "rules": [rule | {"operations": ["*"]}],
            "matchConditions": [{"name": "ours", "expression": "request.name == 'settings'"}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        version = "admissionregistration.k8s.io/v1"
        member1.apply(plain(kind, "policy", apiVersion=version, webhooks=[hook]))

        def is_called():
            member1.kubectl("create", "configmap", "settings", "--dry-run=server")
            return stub.calls

        eventually(is_called)

    yield install
    member1.delete(kind, "policy")


def applied(hub, member):
    return condition(works(hub, member)["ConfigMap settings"], "Applied")


@pytest.mark.parametrize("code", [404, 409])
def test_f20_a_denial_is_shown_whatever_its_code(hub, member1, webhook, code):
    denied = {"CREATE", "DELETE"}
    denial = {"allowed": False, "status": {"code": code, "message": "not on Fridays"}}
    webhook(lambda request: denial if request["operation"] in denied else {"allowed": True})
    place(hub, on("member1"), SETTINGS)
    eventually(lambda: "not on Fridays" in applied(hub, member1)["message"])
    assert applied(hub, member1)["status"] == "False"

    denied.remove("CREATE")
    eventually(lambda: applied(hub, member1)["status"] == "True")
    hub.delete("ConfigMap", "settings")
    eventually(lambda: "not on Fridays" in events(hub, "WithdrawFailed")[0]["message"])
    assert works(hub, member1)
    denied.clear()
    eventually(lambda: not works(hub, member1))
    assert not copy_of(member1, SETTINGS)


@pytest.mark.parametrize("preserve", [False, True])
def test_f20_an_object_whose_labels_are_stripped_follows_its_template(
    hub, member1, webhook, preserve
):
    def strip(request):
        if not (request.get("object") or {}).get("metadata", {}).get("labels"):
            return {"allowed": True}
        patch = b64(json.dumps([{"op": "remove", "path": "/metadata/labels"}]))
        return {"allowed": True, "patchType": "JSONPatch", "patch": patch}

    webhook(strip)
    place(hub, on("member1"), SETTINGS, preserveResourcesOnDeletion=preserve)
    eventually(lambda: applied(hub, member1)["status"] == "True")
    hub.patch("ConfigMap", "settings", {"data": {"colour": "red"}})
    eventually(lambda: copy_of(member1, SETTINGS)["data"] == {"colour": "red"})
    settled = copy_of(member1, SETTINGS)
    assert "labels" not in settled["metadata"]
    consistently(lambda: copy_of(member1, SETTINGS) == settled, 1)

    hub.delete("ConfigMap", "settings")
    eventually(lambda: not works(hub, member1))
    assert bool(copy_of(member1, SETTINGS)) == preserve


def test_f4_what_a_controller_fills_in_survives_an_update(fleet, hub, member1):
    fleet.join(member1)
    place(hub, on("member1"), plain("ConfigMap", "settings", data={"colour": "blue", "old": "1"}))
    eventually(lambda: copy_of(member1, SETTINGS))
    path = "/api/v1/namespaces/default/configmaps/settings?fieldManager=ca-injector"
    injected = {"data": {"ca.crt": "injected"}}
    member1.request("PATCH", path, injected, content_type="application/merge-patch+json")
    member1.patch("ConfigMap", "settings", {"data": {"by-hand": "1"}})

    hub.patch("ConfigMap", "settings", {"data": {"colour": "red", "old": None}})
    wanted = {"colour": "red", "ca.crt": "injected"}
    eventually(lambda: copy_of(member1, SETTINGS)["data"] == wanted)
    consistently(lambda: copy_of(member1, SETTINGS)["data"] == wanted, 1)
