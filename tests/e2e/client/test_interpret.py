"""`interpret`: checks and runs the scripts of customizations, with no cluster and no kubeconfig."""

import json
import re
import signal
import textwrap

import pytest

from harness.runner import ROOT

QUEUE = {
    "apiVersion": "example.com/v1",
    "kind": "Queue",
    "metadata": {"name": "orders", "namespace": "shop"},
    "spec": {"brokers": 3, "options": {}},
    "status": {"ready": 3, "leader": "b-1"},
}
HEALTHY = "function InterpretHealth(q)\n  return q.status.ready == q.spec.brokers\nend\n"
SCRIPTS = {
    "retention": "function Retain(d, o) d.spec.port = o.spec.port return d end",
    "replicaResource": """function GetReplicas(q)
        return q.spec.brokers, {resourceRequest = {cpu = 0.5, memory = "1.5Gi"}, other = 1} end""",
    "componentResource": """function GetComponents(q) return {
        {name = "broker", replicas = q.spec.brokers,
         replicaRequirements = {resourceRequest = {cpu = "2000m"}, namespace = "ignored"}},
        {name = "console",
         replicaRequirements = {nodeClaim = {tolerations = {
            {key = "a", tolerationSeconds = 5, x = 1}}}}}} end""",
    "replicaRevision": "function ReviseReplica(q, n) q.spec.brokers = n return q end",
    "statusReflection": "function ReflectStatus(q) return {ready = q.status.ready} end",
    "statusAggregation": """function AggregateStatus(q, items)
        q.status = {ready = items and 0 or -1}
        for _, item in ipairs(items or {}) do
          q.status.ready = q.status.ready + item.status.ready
          q.status[item.clusterName] = tostring(item.applied)
        end
        return q end""",
    "healthInterpretation": HEALTHY,
    "dependencyInterpretation": """function GetDependencies(q) return {
        {apiVersion = "v1", kind = "Secret", namespace = q.metadata.namespace, name = "tls"},
        {apiVersion = "v1", kind = "ConfigMap", labelSelector = {matchLabels = {a = "b"}}}} end""",
}
HEAD = """apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata: {name: %s}
spec:
  target: {apiVersion: example.com/v1, kind: Queue}
  customizations:
"""


def customization(name="queue", style="|", **scripts):
    """The first script begins at line 9."""
    return HEAD % name + "".join(
        f"    {field}:\n      luaScript: {style}\n{textwrap.indent(script.strip(), ' ' * 8)}\n"
        for field, script in scripts.items()
    )


def as_object(name, **scripts):
    return {
        "apiVersion": "config.karmada.io/v1alpha1",
        "kind": "ResourceInterpreterCustomization",
        "metadata": {"name": name},
        "spec": {
            "target": {"apiVersion": "example.com/v1", "kind": name.title()},
            "customizations": {field: {"luaScript": text} for field, text in scripts.items()},
        },
    }


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))

    write_file("queue.json", QUEUE)
    write_file("all.yaml", customization(**SCRIPTS))
    return write_file


@pytest.fixture
def run(musterctl, write):
    def run_operation(operation, *more, file="all.yaml", **options):
        words = ["-f", file, "--operation", operation, "--desired-file", "queue.json", *more]
        return musterctl("interpret", *words, **options)

    return run_operation


def output(result):
    return result.ok().json()["output"]


def test_each_operation_gives_its_result(run, write):
    assert run("interpretReplica").ok().stdout == (
        "---\n# [1/2] replica:\n3\n"
        "---\n# [2/2] requires:\nresourceRequest:\n  cpu: 500m\n  memory: 1536Mi\n"
    )
    assert run("InterpretHealth").ok().stdout == "---\n# [1/1] healthy:\ntrue\n"
    assert output(run("INTERPRETSTATUS", "-ojson")) == {"status": {"ready": 3}}
    requirements = {"resourceRequest": {"cpu": "2"}}
    tolerant = {"nodeClaim": {"tolerations": [{"key": "a", "tolerationSeconds": 5}]}}
    assert output(run("InterpretComponent", "-ojson"))["components"] == [
        {"name": "broker", "replicas": 3, "replicaRequirements": requirements},
        {"name": "console", "replicas": 0, "replicaRequirements": tolerant},
    ]
    revised = output(run("ReviseReplica", "--desired-replica", 7, "-ojson"))["revised"]
    assert revised == QUEUE | {"spec": {"brokers": 7, "options": {}}}
    write("live.json", QUEUE | {"spec": {"brokers": 1, "port": 5672}})
    retained = output(run("Retain", "--observed-file", "live.json", "-ojson"))["retained"]
    assert retained["spec"] == {"brokers": 3, "options": {}, "port": 5672}


def test_status_items_come_as_documents_as_a_list_or_not_at_all(run):
    def aggregated(*flags, stdin=""):
        result = run("AggregateStatus", *flags, "-ojson", stdin=stdin)
        return output(result)["aggregatedStatus"]["status"]

    items = [
        {"clusterName": "a", "applied": True, "status": {"ready": 1}},
        {"clusterName": "b", "applied": False, "status": {"ready": 2}},
    ]
    lines = [json.dumps(item) for item in items]
    for text in (json.dumps(items), "\n---\n".join(lines), "\n".join(lines)):
        assert aggregated("--status-file=-", stdin=text) == {"ready": 3, "a": "true", "b": "nil"}
    assert (aggregated("--status-file=-"), aggregated()) == ({"ready": 0}, {"ready": -1})

    flags = ("AggregateStatus", "--status-file=-")
    run(*flags, stdin="status: {ready: 1}\ncluster: a").expect(0, "STDIN:2: the unknown key")
    run(*flags, stdin="status: {}\napplied: 'yes'").expect(2, "STDIN:2: applied must be")
    run(*flags, stdin="- ready").expect(2, "must be a mapping")


def test_dependencies_are_combined_and_otherwise_the_first_name_wins(run, write):
    write(
        "more.yaml",
        customization(
            "a-first",
            healthInterpretation="function InterpretHealth() return false end",
            dependencyInterpretation="""function GetDependencies() return {
                {apiVersion = "v1", kind = "Secret", namespace = "shop", name = "tls"},
                {apiVersion = "v1", kind = "Secret", name = "global"}} end""",
        ),
    )
    both = ("-f", "more.yaml", "-ojson")
    combined = run("InterpretDependency", *both)
    assert combined.stderr == ""
    assert output(combined)["dependencies"] == [
        {"apiVersion": "v1", "kind": "ConfigMap", "labelSelector": {"matchLabels": {"a": "b"}}},
        {"apiVersion": "v1", "kind": "Secret", "name": "global"},
        {"apiVersion": "v1", "kind": "Secret", "namespace": "shop", "name": "tls"},
    ]
    first = run("InterpretHealth", *both).expect(0, "queue is not used", "a-first at more.yaml:8")
    assert output(first) == {"healthy": False}


def test_a_check_reports_every_script_of_every_document(musterctl, write):
    write(
        "two.yaml",
        customization("good", healthInterpretation=HEALTHY)
        + "---\n"
        + customization(
            "bad",
            retention="function Retain(d, o)\n  return d d\nend",
            statusReflection="function reflectStatus(q) return {} end",
            replicaResource="while true do end",
        ),
    )
    result = musterctl("interpret", "-f", "two.yaml", "--check").expect(
        1,
        "error: two.yaml:22: Retain of ResourceInterpreterCustomization bad failed: script:2: ",
        "error: two.yaml:25: InterpretStatus of ",
        "next: correct the function ReflectStatus in statusReflection.luaScript",
        "InterpretReplica of ResourceInterpreterCustomization bad failed: it ran for too long",
    )
    assert result.stdout.startswith(
        textwrap.dedent("""\
            -----------------------------------
            SOURCE: good
            TARGET: example.com/v1 Queue
            RULERS:
                Retain:                    UNSET
                InterpretReplica:          UNSET
                InterpretComponent:        UNSET
                ReviseReplica:             UNSET
                InterpretStatus:           UNSET
                AggregateStatus:           UNSET
                InterpretHealth:           PASS
                InterpretDependency:       UNSET
            -----------------------------------
            SOURCE: bad
            TARGET: example.com/v1 Queue
            RULERS:
                Retain:                    ERROR: script:2: """)
    )
    document = musterctl("interpret", "-f", "all.yaml", "--check", "-ojson").ok().json()
    [checked] = document["customizations"]
    assert (checked["file"], checked["name"], checked["problems"]) == ("all.yaml", "queue", [])
    assert [rule["result"] for rule in checked["rules"]] == ["pass"] * 8


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("kind: ResourceInterpreterCustomization", "kind: Pod", ":1: not a ResourceInterpreter"),
        (", kind: Queue", "", ":5: spec.target.kind is not set"),
        ("healthInterpretation", "health", ':7: spec.customizations has the unknown key "health"'),
        ("luaScript", "luascript", ":8: spec.customizations.healthInterpretation has the unknown"),
        ("      luaScript: |\n", "", ":7: spec.customizations.healthInterpretation must be a map"),
        ("luaScript: |", "luaScript:\n      - |", "luaScript must be text"),
    ],
)
def test_an_invalid_customization_fails_both_ways(musterctl, run, write, old, new, said):
    write("bad.yaml", customization(healthInterpretation=HEALTHY).replace(old, new))
    checked = musterctl("interpret", "-f", "bad.yaml", "--check", "-ojson").expect(1, said)
    assert checked.json()["customizations"][0]["problems"]
    assert run("InterpretHealth", file="bad.yaml").expect(1, "error: bad.yaml:", said).stdout == ""


@pytest.mark.parametrize(
    ("operation", "field", "body", "said"),
    [
        ("InterpretHealth", "healthInterpretation", "while true do end", "ran for too long"),
        ("InterpretHealth", "healthInterpretation", "local s = ('x'):rep(2^28)", "too much memory"),
        ("InterpretHealth", "healthInterpretation", "return 'yes'", "must return true or false"),
        ("InterpretHealth", "healthInterpretation", "io.open('queue.json')", "global 'io'"),
        ("InterpretComponent", "componentResource", "return {name = 'a'}", "a list or nil"),
        ("InterpretComponent", "componentResource", "return {{replicas = 1.5}}", "a whole number"),
        (
            "InterpretReplica",
            "replicaResource",
            "return 1, {resourceRequest = '1'}",
            "named fields",
        ),
        (
            "InterpretComponent",
            "componentResource",
            "return {{replicaRequirements = {nodeClaim = {nodeSelector = {gpus = 2}}}}}",
            "value for gpus must be a string",
        ),
        *(
            (
                "InterpretReplica",
                "replicaResource",
                "return 1, {nodeClaim = {tolerations = {" + item + "}}}",
                "each of its tolerations",
            )
            for item in ("'gpu'", "{value = true}", "{tolerationSeconds = '5'}")
        ),
        ("AggregateStatus", "statusAggregation", "return {status = {a = 1}}", "the whole object"),
    ],
)
def test_a_script_that_fails_exits_1(run, write, operation, field, body, said):
    functions = {"InterpretComponent": "GetComponents", "InterpretReplica": "GetReplicas"}
    function = functions.get(operation, operation)
    write("bad.yaml", customization(**{field: f"function {function}(q) {body} end"}))
    document = run(operation, "-ojson", file="bad.yaml").expect(1, said).json()
    assert "output" not in document
    assert document["errors"][0]["cause"].startswith(f"{operation} of ResourceInterpreterCustom")


def test_an_error_names_the_line_in_the_file_however_the_script_is_written(run, write):
    script = "local a = 1\nlocal b = 2\nfunction InterpretHealth(q)\n\n  return q.no.such\nend"
    write("literal.yaml", customization(healthInterpretation=script))
    run("InterpretHealth", file="literal.yaml").expect(1, "literal.yaml:13: ", "script:5: ")
    write("folded.yaml", customization(style=">", healthInterpretation=script))
    run("InterpretHealth", file="folded.yaml").expect(1, "folded.yaml:13: ", "script:3: ")
    text = json.dumps({"kind": "List", "items": [as_object("queue", healthInterpretation=script)]})
    write("list.json", text.replace('"luaScript"', '\n\n"luaScript"'))
    run("InterpretHealth", file="list.json").expect(1, "list.json:3: ", "script:5: ")


def test_what_a_script_prints_goes_to_stderr_as_text(run, write):
    script = "function InterpretHealth(q) print('ready', q.status.ready, nil, '\\27[2J') %s end"
    for ending, code in (("return true", 0), ("error('no')", 1)):
        write("prints.yaml", customization(healthInterpretation=script % ending))
        result = run("InterpretHealth", "-ojson", file="prints.yaml").expect(code)
        assert result.stderr.startswith("ready\t3\tnil\t\\u001b[2J\n")
        assert result.json()["exitCode"] == code
    write("prints.yaml", customization(healthInterpretation=script % "print(('x'):rep(1e6))"))
    assert 65_000 < len(run("InterpretHealth", file="prints.yaml").expect(1).stderr) < 67_000


def test_a_function_that_karmada_lacks_gets_a_warning(musterctl, write):
    script = """function InterpretHealth(q) -- string.rep is only mentioned here
        local name = q.metadata.name:gsub("-", "")
        return q.spec.coroutine.rep == name end"""
    write("gsub.yaml", customization(healthInterpretation=script))
    [note] = musterctl("interpret", "-f", "gsub.yaml", "--check", "-ojson").ok().json()["notes"]
    assert (note["object"], "uses string.gsub" in note["reason"]) == ("gsub.yaml:10", True)


def test_customizations_come_from_lists_folders_patterns_and_stdin(musterctl, write, tmp_path):
    def names(*words, code=0, stdin=""):
        result = musterctl("interpret", "--check", "-ojson", *words, stdin=stdin).expect(code)
        return "".join(checked["name"] for checked in result.json()["customizations"])

    write("in/1.json", {"kind": "List", "items": [as_object("a"), as_object("b")]})
    write("in/2.yml", f"# none\n---\n{json.dumps(as_object('c'))}\n---\n")
    write("in/notes.txt", "{")
    write("in/sub/3.yaml", as_object("d"))
    assert names("-f", "in") == "abc"
    assert names("-Rf", "in") == "abcd"
    assert names("-f", "in/*.yml,in/sub", "-f-", stdin=json.dumps(as_object("e"))) == "cde"
    assert names("-f-", stdin=json.dumps(as_object("\U0001f600"))) == "\U0001f600"
    assert names("-f", "in/notes.txt", "-f", "missing", "-f", "in/sub", code=2) == "d"

    text = customization("w", healthInterpretation="\n" + HEALTHY.replace("==", "= ="))
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "windows.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
        musterctl("interpret", "--check", "-f", "windows.yaml").expect(1, "windows.yaml:10: ")


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("--check", 2, "needs -f"),
        ("-f all.yaml", 2, "needs --check or --operation"),
        ("-f all.yaml --check --operation Retain", 2, "only one of"),
        ("-f all.yaml --edit", 2, "edit the file yourself"),
        ("-f all.yaml --operation health", 2, "use one of Retain, InterpretReplica, "),
        ("-f all.yaml --operation Retain --desired-file queue.json", 2, "needs both"),
        ("-f all.yaml --operation InterpretHealth", 2, "exactly one of"),
        ("-f all.yaml --operation ReviseReplica --desired-replica=-1", 2, "must be from 0"),
        ("-f - --operation InterpretHealth --observed-file -", 2, "only once"),
        ("-f - --check", 2, "there is no customization"),
        ("-f missing.yaml --check", 2, "missing.yaml: cannot read it"),
        ("-f text --check", 2, "text: the folder has no .yaml"),
        ("-f text/open.txt --check", 2, "text/open.txt: not valid YAML at line 1"),
        ("-f https://127.0.0.1:1/a.yaml --check", 2, "reads no URL"),
        ("-f all.yaml --operation InterpretHealth --observed-file two.json", 2, "two.json has 2"),
        ("-f all.yaml --operation InterpretHealth --observed-file -", 2, "stdin has 0"),
        ("-f all.yaml --operation InterpretHealth --observed-file bare.yaml", 2, "and a kind"),
        ("-f topic.json --operation InterpretHealth --observed-file queue.json", 1, "v1 Topic"),
        ("-f none.json --operation InterpretHealth --observed-file queue.json", 1, "has a script"),
        ("-f all.yaml --check --status-file queue.json", 0, "does not use --status-file"),
    ],
)
def test_wrong_input_gives_its_cause(musterctl, write, line, code, said):
    write("text/open.txt", "a: 'b\n")
    write("two.json", [QUEUE, QUEUE])
    write("bare.yaml", "spec: {}")
    write("topic.json", as_object("topic", healthInterpretation=HEALTHY))
    write("none.json", as_object("queue"))
    result = musterctl("interpret", *line.split(), "-ojson").expect(code, said)
    assert result.json()["exitCode"] == code


def test_ctrl_c_ends_a_check(musterctl, write):
    first = customization("a", retention="print('begun') function Retain() end")
    loops = [customization(f"b{i}", retention="while true do end") for i in range(100)]
    write("loops.yaml", "---\n".join([first, *loops]))
    running = musterctl.start("interpret", "-f", "loops.yaml", "--check", "-ojson")
    running.wait_for("begun")
    errors = running.stop(signal.SIGINT).expect(130).json()["errors"]
    assert [error["kind"] for error in errors] == ["interrupted"]


def test_operations_are_completed_in_the_case_that_was_typed(musterctl):
    for typed, word in (("InterpretH", "InterpretHealth"), ("rev", "reviseReplica")):
        offered = musterctl("__complete", "interpret", "--operation", typed).ok().stdout
        assert offered.split() == [word, ":4"]


def test_the_manuals_example(musterctl, write):
    page = (ROOT / "docs/interpret.md").read_text()
    file, commands, error = re.findall(r"```\w*\n(.*?)```", page, re.DOTALL)
    check, operation = (line.split()[1:] for line in commands.splitlines())
    write("queue.yaml", file)
    write("observed.yaml", QUEUE)
    musterctl(*check).ok()
    assert musterctl(*operation).ok().stdout.endswith("true\n")
    write("observed.yaml", QUEUE | {"status": None})
    assert musterctl(*operation).expect(1).stderr == error
