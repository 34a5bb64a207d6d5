"""A failing Lua health script affects only the objects that it fails on, here on a push member."""

from e2e.controllers.test_unknowns import serve
from harness import eventually
from harness.lifecycle import plain
from harness.propagation import binding, copy_of, definition, events, on, place

HEALTH = """
    function InterpretHealth(obj)
      if obj.spec.fault == "unpack" then return unpack({}, -2^31, 2^31-1) end
      ::again::
      if obj.spec.fault == "loop" then goto again end
      return true
    end"""


def test_faulty_scripts_give_events_and_the_core_keeps_its_lease(fleet, hub, member1, musterctl):
    def widget(name, fault):
        return plain("Widget", name, apiVersion="scripts.test/v1", spec={"fault": fault})

    def customize(script):
        spec = {
            "target": {"apiVersion": "scripts.test/v1", "kind": "Widget"},
            "customizations": {"healthInterpretation": {"luaScript": script}},
        }
        version = "config.karmada.io/v1alpha1"
        hub.apply(plain("ResourceInterpreterCustomization", "w", apiVersion=version, spec=spec))

    def leader():
        spec = hub.get("Lease", "karmada-controller-manager", "karmada-system")["spec"]
        return spec["holderIdentity"], spec["acquireTime"]

    def has_event(text):
        return any(text in event["message"] for event in events(hub, "InterpretHealthFailed"))

    fleet.join(member1)
    serve(hub, [member1], definition("scripts.test/v1", "Widget"))
    before = eventually(leader)
    customize(HEALTH)
    looping = [widget(f"loop-{i}", "loop") for i in range(31)]
    place(hub, on("member1"), widget("unpack", "unpack"), *looping)
    eventually(lambda: all(copy_of(member1, one) for one in looping))
    good = widget("good", "none")
    place(hub, on("member1"), good)

    eventually(lambda: binding(hub, good)["status"]["aggregatedStatus"][0]["health"] == "Healthy")
    eventually(lambda: has_event("too many results") and has_event("ran for too long"))
    assert leader() == before

    customize("function InterpretHealth(obj")
    refused = musterctl("reconcile", "--dry-run", "--kubeconfig", hub.kubeconfig)
    # The core refuses to start while this customization exists, which would break the next test.
    hub.delete("ResourceInterpreterCustomization", "w")
    refused.expect(3, "ResourceInterpreterCustomization w", "does not compile")
