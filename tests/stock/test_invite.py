"""Runs the tests of invitations again, with Karmada's own controllers and agent."""

# ruff: noqa: F403
from e2e.commands.test_invite import *
from harness.invitations import invite


def test_the_default_image_follows_karmadas_crds(fleet, hub):
    """Each release's CRDs name the controller-gen that wrote them."""
    name, key = "resourcebindings.work.karmada.io", "controller-gen.kubebuilder.io/version"

    def written_by(version):
        hub.patch("CustomResourceDefinition", name, {"metadata": {"annotations": {key: version}}})

    original = hub.get("CustomResourceDefinition", name)["metadata"]["annotations"][key]
    try:
        for generator, tag in (("v0.19.0", ":v1.16.8"), ("v9.0.0", ":v1.18.2")):
            written_by(generator)
            assert invite(fleet, "--dry-run", "-o", "json").ok().json()["image"].endswith(tag)
    finally:
        written_by(original)
