"""Tests a Cluster that a user has applied from a manifest, with a custom `spec.id`."""

from e2e.commands.test_doctor import doctor, trouble
from harness import eventually
from harness.lifecycle import admin_token, files, is_ready, plain
from harness.propagation import copy_of, on, place


def declare(hub, member):
    secrets = "credentials"
    data = {"token": admin_token(member, "karmada"), "caBundle": member.ca}
    spec = {
        "id": "prod-eu-1",
        "syncMode": "Push",
        "apiEndpoint": member.server,
        "secretRef": {"namespace": secrets, "name": member.name},
    }
    hub.apply(
        plain("Namespace", secrets),
        plain("Secret", member.name, secrets, stringData=data),
        plain("Cluster", member.name, apiVersion="cluster.karmada.io/v1alpha1", spec=spec),
    )
    eventually(lambda: is_ready(hub, member.name))


def test_f14_a_declared_id_works_and_a_wrong_member_is_refused(hub, member1, member2, musterctl):
    declare(hub, member1)
    settings = plain("ConfigMap", "settings")
    place(hub, on("member1"), settings)
    eventually(lambda: copy_of(member1, settings))
    # The token expires in an hour, so doctor warns about that. It must find nothing else.
    eventually(
        lambda: set(trouble(doctor(musterctl, hub))) == {("credentials-expiring", "member1")}
    )

    musterctl("unjoin", "member1", *files(hub, member2)).expect(3, "another cluster")
    musterctl("join", "member1", *files(hub, member2)).expect(3, "the name is taken")
    assert is_ready(hub, "member1")
    musterctl("unjoin", "member1", *files(hub, member1)).ok()
    assert not hub.get("Cluster", "member1")
    assert not copy_of(member1, settings)
