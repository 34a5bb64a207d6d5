"""The manual: its links, its generated page, and its examples as they are written."""

import json
import re
import shlex
import shutil

import pytest

from harness import Program, eventually
from harness.lifecycle import propagate
from harness.runner import ROOT, musterctl_path
from harness.upgrading import agent_image

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def follow(musterctl, tmp_path):
    """Returns a function that runs a bash script in the test's folder. Every line must succeed."""
    bash = Program("bash", tmp_path)
    bash.env["PATH"] = f"{musterctl.path.parent}:{bash.env['PATH']}"
    bash.env["KUBECONFIG"] = "karmada.yaml"
    return lambda script: bash("-exc", script, timeout=600).ok()


@pytest.fixture
def edges(fleet, hub, member1, member2, tmp_path):
    """Writes the kubeconfig files that the manual's examples use."""
    merged = {"clusters": [], "users": [], "contexts": []}
    for name, member in (("edge-1", member1), ("edge-2", member2)):
        config = member.config()
        config["contexts"][0]["name"] = config["current-context"] = name
        (tmp_path / f"{name}.yaml").write_text(json.dumps(config))
        for key, found in merged.items():
            found.extend(config[key])
    (tmp_path / "edges.yaml").write_text(json.dumps(merged))
    for name in ("karmada", "old", "new"):
        shutil.copy(hub.kubeconfig, tmp_path / f"{name}.yaml")


def test_the_reference_is_current(tmp_path):
    describe = Program(musterctl_path().parent / "packaging/describe", tmp_path)
    written = (ROOT / "docs/commands.md").read_text()
    assert describe("reference").ok().stdout == written, "run ./dev reference"


def test_every_link_leads_somewhere():
    links = [
        (page, *link.partition("#")[::2])
        for page in PAGES
        for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", page.read_text())
    ]
    assert len(links) > 50
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page}: {path}"
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
            assert anchor in anchors, f"{page}: {path}#{anchor}"


def test_every_example_uses_commands_and_flags_that_exist(musterctl):
    text = "\n".join(block for page in PAGES for block in blocks(page)).replace("\\\n", "")
    lines = set(re.findall(r"^ *musterctl ([^|>&\n]*)", text, re.MULTILINE))
    assert len(lines) > 50
    for line in lines:
        # The parser reports the invalid duration only if it has accepted the rest of the line. That
        # error also keeps the command from running.
        words = [*shlex.split(line, comments=True), "--log-flush-frequency=x"]
        musterctl(*words).expect(2, "--log-flush-frequency takes")


@pytest.mark.long
def test_the_readme(follow, musterctl, tmp_path):
    script = blocks("README.md")[1].replace("/tmp/sandbox", str(tmp_path / "sandbox"))
    try:
        listing = follow(script.removeprefix("./dev build\n")).stdout
    finally:
        musterctl("sandbox", "down", "--dir", tmp_path / "sandbox").ok()
    assert re.search(r"member1 .* Push +True.*\nmember2 .* Pull +True", listing)


@pytest.mark.long
def test_attaching_and_fleets(follow, edges, fleet, hub, member2, tmp_path):
    _, address, _, token, _, pin, *_ = fleet.register_args(member2)
    script = blocks("docs/attaching.md")[0].replace("HOST:PORT", address)
    follow(script.replace("TOKEN", token).replace("sha256:HEX", pin))

    file = blocks("docs/fleets.md", "yaml")[0].replace("admin@", "")
    (tmp_path / "fleet.yaml").write_text(re.sub(r"https://\S+", member2.server, file))
    *lines, by_label = blocks("docs/fleets.md")[0].splitlines()
    script = "\n".join(["export KUBECONFIG=karmada.yaml:edges.yaml", *lines, lines[0], by_label])
    follow(script)
    assert [cluster["metadata"]["name"] for cluster in hub.list("Cluster")] == ["edge-2"]


@pytest.mark.agent_args("--cluster-lease-duration=4s")
def test_upgrading_agents(follow, edges, fleet, hub, member1, member2):
    for name, member in (("edge-1", member1), ("edge-2", member2)):
        fleet.register(member, "--cluster-name", name, "--karmada-agent-image=example.invalid/a:v1")
    upgrade, by_kubeconfig, back = blocks("docs/runbooks/upgrade-agents.md")
    listing = follow(upgrade).stdout
    assert len(re.findall(r"^edge-\d .* v1\.18\.2 ", listing, re.MULTILINE)) == 2
    assert follow(by_kubeconfig).stdout.count("unchanged") == 2
    follow(back)
    assert [agent_image(m).split(":")[1] for m in fleet.members] == ["v1.17.0", "v1.18.2"]


def test_onboarding_from_git(follow, edges, fleet, hub, member1):
    invite, apply, check, change, renew, detach, reset = blocks(
        "docs/runbooks/gitops-onboarding.md"
    )
    follow(invite + apply)
    eventually(
        lambda: "edge-1" in follow(check).stdout and hub.get("Cluster", "edge-1"), "Ready", 180
    )
    follow(change + renew + apply)
    agent = member1.get("Deployment", "karmada-agent", "karmada-system")["spec"]["template"]
    assert agent["spec"]["containers"][0]["resources"] == {"limits": {"memory": "512Mi"}}
    eventually(lambda: follow(check), "the new agent", 180)
    eventually(lambda: follow(detach), "the detach", 180)
    follow(reset)
    assert not hub.get("Cluster", "edge-1") and not member1.get("ClusterRole", "karmada-agent")


def test_operating_a_member(follow, edges, hub, member1, tmp_path):
    follow(blocks("docs/attaching.md")[0].splitlines()[0])
    member = type(member1)("edge-1", member1.kubeconfig, tmp_path)
    propagate(hub, member)
    uid = member1.get("Deployment", "web", "shop")["metadata"]["uid"]
    for page, indexes in {
        "doctor": (0, 1),
        "scripting": (1,),
        "runbooks/member-down": (0, 1),
        "runbooks/rotate-credentials": (0,),
        "runbooks/move-member": (0, 1),
    }.items():
        for index in indexes:
            script = blocks(f"docs/{page}.md")[index]
            if "musterctl doctor" in script:
                # `doctor` correctly reports problems until the controllers have caught up.
                eventually(lambda: follow(script))  # noqa: B023
            else:
                follow(script)
    assert member1.get("Deployment", "web", "shop")["metadata"]["uid"] == uid
