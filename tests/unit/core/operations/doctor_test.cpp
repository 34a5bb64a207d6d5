#include "core/operations/doctor/doctor.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work_name.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/credentials.hpp"
#include "core/operations/doctor/expiry.hpp"
#include "core/operations/why/explain.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/pki/pki.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

namespace {

using namespace core;
using testing::object;

/// A control plane with the healthy members `a` and `b`. No controller runs, so a test can set up
/// any state that Karmada's controllers could leave behind.
struct DoctorWorld : testing::World {
  DoctorWorld() {
    control_plane().discovery.resources.push_back({kinds::k_policy, {"list"}, true});
    lease(k_system_namespace, k_manager_lease, 1h);
    lease(k_system_namespace, k_scheduler_lease, 1h);
    attach("a");
    attach("b");
  }

  void attach(const std::string& name) {
    const auto spec = fmt::format(
        "spec: {{id: {0}-id, apiEndpoint: 'https://{0}', secretRef: {{namespace: karmada-cluster, "
        "name: {0}}}}}",
        name);
    control_plane().put(kinds::k_cluster, testing::cluster_object(name, spec));
    control_plane().put(kinds::k_namespace, object("metadata: {name: karmada-es-" + name + "}"));
    control_plane().put(kinds::k_secret,
                        object("{metadata: {namespace: karmada-cluster, name: " + name +
                               ", labels: {karmada.io/deployed-by: karmadactl}}, "
                               "data: {token: dG9rZW4=}}"));
  }

  void lease(const std::string& ns, const std::string& name, Duration left) {
    control_plane().put(
        kinds::k_lease,
        object(fmt::format("{{metadata: {{namespace: {}, name: {}}}, spec: {{holderIdentity: "
                           "x, leaseDurationSeconds: 0, renewTime: '{}'}}}}",
                           ns, name, kubeio::format_time(loop.now() + left))));
  }

  void edit(const ObjectRef& ref, const std::string& yaml) {
    Json json = control_plane().get(ref)->json();
    json.merge_patch(object(yaml).json());
    control_plane().put(ref.type, Object(json));
  }

  void edit_cluster(const std::string& name, const std::string& yaml) {
    edit({kinds::k_cluster, "", name}, yaml);
  }

  void make_unready_pull_member(const std::string& name) {
    edit_cluster(name, "{spec: {syncMode: Pull}, status: {conditions: [{type: Ready}]}}");
  }

  /// Creates the ConfigMap `web`, its binding, and its Work for `a`. The binding's placement allows
  /// the clusters in `allowed`, and `more` is a merge patch for the binding.
  void place(const std::string& allowed = "[a]", const std::string& more = "{}") {
    const std::string placement = "placement: {clusterAffinity: {clusterNames: " + allowed + "}}";
    control_plane().put(kinds::k_config_map,
                        object("metadata: {namespace: default, name: web, uid: t}"));
    control_plane().put(kinds::k_binding, object(R"(
metadata:
  namespace: default
  name: web-configmap
  labels: {resourcebinding.karmada.io/permanent-id: id, propagationpolicy.karmada.io/permanent-id: p}
  annotations: {propagationpolicy.karmada.io/namespace: default, propagationpolicy.karmada.io/name: p}
status: {conditions: [{type: Scheduled, status: "True"}]}
spec:
  resource: {apiVersion: v1, kind: ConfigMap, namespace: default, name: web, uid: t}
  clusters: [{name: a}]
  )" + placement));
    edit(binding, more);
    add_work("a");
  }

  void add_work(const std::string& cluster) {
    control_plane().put(kinds::k_work,
                        object(fmt::format("metadata:\n  namespace: karmada-es-{}\n  name: {}",
                                           cluster, work.name) +
                               R"(
  finalizers: [karmada.io/execution-controller]
  labels: {resourcebinding.karmada.io/permanent-id: id}
  annotations:
    resourcebinding.karmada.io/namespace: default
    resourcebinding.karmada.io/name: web-configmap
spec: {workload: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: web}}]}})"));
  }

  void remove(const ObjectRef& ref) {
    REQUIRE(control_plane().write({.verb = Verb::remove, .ref = ref}));
  }

  /// Runs `doctor`, and returns each warning or critical finding as "ID@CLUSTER", followed by `+`
  /// if the finding has a fix.
  std::string run_doctor() {
    Driver own(loop, connector(), *this);
    Doctor doctor(loop, own, connector(), *this, options);
    const auto diagnosis = doctor.diagnose();
    if (!diagnosis) {
      return "error: " + diagnosis.error().cause;
    }
    findings = diagnosis->findings;
    std::vector<std::string> words;
    for (const Finding& finding : findings) {
      if (finding.is_problem()) {
        words.push_back(finding.check.id + ("@" + finding.cluster) + (finding.fix ? "+" : ""));
      }
    }
    return kubeio::join(words, " ");
  }

  /// Applies the fixes of the findings from the last call of `run_doctor`.
  void fix() {
    Driver own(loop, connector(), *this);
    CHECK(Doctor(loop, own, connector(), *this, options).apply_fixes(findings).errors.empty());
  }

  std::string targets() {
    return testing::text_of(read_binding(*control_plane().get(binding)).clusters);
  }

  Explanation why(const std::string& kind) {
    std::optional<Explanation> explanation;
    const auto reconcile = [&](View& view) {
      return explain_object(view, {kind, "default", "web", 10min}, explanation);
    };
    REQUIRE(driver.run(Job{"why", {{.reconcile = reconcile}}}).errors.empty());
    return *explanation;
  }

  const ObjectRef binding = binding_ref("ConfigMap", "default", "web");
  const ObjectRef work = work_ref("a", "ConfigMap", "default", "web");
  DoctorOptions options{.control_plane = {.server = "https://hub"}};
  Findings findings;
};

std::string evicted_to(const std::string& clusters, const char* reason = "TaintUntolerated") {
  return fmt::format(
      "spec: {{clusters: {}, gracefulEvictionTasks: [{{fromCluster: a, reason: {}, "
      "creationTimestamp: '2030-01-01T00:00:00Z'}}]}}",
      clusters, reason);
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "doctor finds nothing in a healthy fleet, and rejects an unknown cluster name") {
  place();
  CHECK(run_doctor() == "");
  options.name = "c";
  CHECK(run_doctor().starts_with("error: no cluster of this name"));
  CHECK(steps.empty());
}

TEST_CASE_FIXTURE(DoctorWorld, "doctor reports a contested field until the Work changes") {
  place();
  const auto contest_at = [&](std::int64_t generation) {
    edit(work, fmt::format("status: {{conditions: [{{type: Contested, status: 'True', message: "
                           "data.x keeps being reverted, observedGeneration: {}}}]}}",
                           generation));
  };
  const std::int64_t generation = control_plane().get(work)->meta().generation;
  contest_at(generation);
  REQUIRE(run_doctor() == "field-contested@a");
  contest_at(generation - 1);
  CHECK(run_doctor() == "");
}

TEST_CASE_FIXTURE(DoctorWorld, "an internal error in a member's inspection ends doctor") {
  const kubeio::Connector faulty = [&](const Connection& connection) {
    check_invariant(connection.server != "https://a", "a bug");
    return connector()(connection);
  };
  const auto diagnosis = Doctor(loop, driver, faulty, *this, options).diagnose();
  REQUIRE(!diagnosis);
  CHECK(diagnosis.error().cause == "internal error: a bug");
}

TEST_CASE_FIXTURE(DoctorWorld, "doctor's fix recreates a terminating Work that is still needed") {
  place("[a]", "spec: {clusters: null}");
  make_unready_pull_member("a");
  remove(work);
  CHECK(run_doctor() == "wanted-deletion-pending@a+ agent-dead@a cluster-not-ready@a");
  const Hint rescue = hints::musterctl({"rescue", "a"});
  const Hint restart = hints::kubectl("a", "rollout restart",
                                      {kinds::k_deployment, k_system_namespace, "karmada-agent"});
  CHECK(findings.at(1).remedy == rescue + " && " + restart);
  fix();
  CHECK(targets() == "a");
  CHECK(!control_plane().get(work)->is_terminating());
  CHECK(run_doctor() == "agent-dead@a cluster-not-ready@a");
  CHECK(findings.at(0).remedy == restart);
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "doctor reports a stuck Work of a deleted binding, and does not rescue it") {
  place();
  make_unready_pull_member("a");
  remove(binding);
  remove(work);
  CHECK(run_doctor() == "agent-dead@a cluster-not-ready@a removal-stuck@a");
}

TEST_CASE_FIXTURE(DoctorWorld, "doctor reports each kind of eviction differently") {
  SUBCASE("a NoExecute taint would undo a rescue") {
    place("[a]", evicted_to("null"));
    edit_cluster("a", "spec: {taints: [{key: down, effect: NoExecute}]}");
    CHECK(run_doctor() == "eviction-no-destination@a");
    CHECK(findings.front().remedy ==
          hints::musterctl({"taint", "clusters", "a", "down:NoExecute-"}) + " && " +
              hints::musterctl({"rescue", "a"}));
  }
  SUBCASE("the member has recovered") {
    place("[a]", evicted_to("null"));
    CHECK(run_doctor() == "eviction-on-recovered-member@a+");
    fix();
    CHECK(targets() == "a");
    CHECK(run_doctor() == "");
  }
  SUBCASE("there is no fix if a fix would delete the replacement") {
    place("[a, b]", evicted_to("[{name: b}]"));
    edit(binding,
         "spec: {placement: {spreadConstraints: [{spreadByField: cluster, maxGroups: 1}]}}");
    add_work("b");
    CHECK(run_doctor() == "eviction-on-recovered-member@a");
  }
  SUBCASE("application failover leaves a healthy member on purpose") {
    place("[a, b]", evicted_to("[{name: b}]", "ApplicationFailure"));
    add_work("b");
    CHECK(run_doctor() == "");
  }
  SUBCASE("the binding has the EvictionHeld condition") {
    place("[a]",
          "status: {conditions: [{type: EvictionHeld, status: 'True', reason: NoDestination}]}");
    edit_cluster("a", "spec: {taints: [{key: down, effect: NoExecute}]}");
    CHECK(run_doctor() == "eviction-no-destination@a");
  }
}

TEST_CASE_FIXTURE(DoctorWorld, "doctor reports an unscheduled workload only once a cluster fits") {
  place("[b]",
        "{spec: {clusters: null}, status: {conditions: [{type: Scheduled, status: 'False'}]}}");
  edit(work, "metadata: {finalizers: null}");
  remove(work);
  edit_cluster("b", "spec: {taints: [{key: wait, effect: NoSchedule}]}");
  CHECK(run_doctor() == "");
  edit_cluster("b", "spec: {taints: null}");
  CHECK(run_doctor() == "unscheduled-but-fits@control plane+");
  fix();
  CHECK(!control_plane().get(binding)->text("spec.rescheduleTriggeredAt").empty());
}

TEST_CASE_FIXTURE(DoctorWorld, "doctor finds problems with Clusters and controllers") {
  SUBCASE("a partial API list") {
    edit_cluster("a", R"(status: {conditions: [{type: Ready, status: "True"},
                                               {type: CompleteAPIEnablements, status: "False"}]})");
    CHECK(run_doctor() == "partial-api-list@a");
  }
  SUBCASE("two names for one member") {
    edit_cluster("b", "spec: {id: a-id, apiEndpoint: 'https://a'}");
    CHECK(run_doctor() == "duplicate-cluster-id@a duplicate-cluster-id@b");
    options.name = "b";
    CHECK(run_doctor() == "duplicate-cluster-id@b");
  }
  SUBCASE("a dead scheduler") {
    lease(k_system_namespace, k_scheduler_lease, -1s);
    CHECK(run_doctor() == "controller-dead@control plane");
    lease("elsewhere", k_scheduler_lease, 1h);
    CHECK(run_doctor() == "");
  }
  SUBCASE("an agent whose leader Lease has expired since its last heartbeat") {
    edit_cluster("a", "spec: {syncMode: Pull}");
    lease(k_cluster_namespace, "a", -20s);
    edit({kinds::k_lease, k_cluster_namespace, "a"}, "spec: {leaseDurationSeconds: 3600}");
    lease(k_system_namespace, "karmada-agent-a", -1min);
    CHECK(run_doctor() == "");
    lease(k_system_namespace, "karmada-agent-a", -5s);
    CHECK(run_doctor() == "agent-dead@a");
  }
  SUBCASE("no execution namespace") {
    remove({kinds::k_namespace, "", "karmada-es-a"});
    CHECK(run_doctor() == "execution-namespace-missing@a+");
    fix();
    CHECK(steps.size() == 1);
  }
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "doctor reports an orphan Work only if it stays orphaned, and offers no fix") {
  place();
  add_work("b");
  CHECK(run_doctor() == "orphan-work@b");
  const auto scheduler =
      loop.after(1s, [&] { edit(binding, "spec: {clusters: [{name: a}, {name: b}]}"); });
  CHECK(run_doctor() == "");
  remove(binding);
  CHECK(run_doctor() == "orphan-work@a orphan-work@b");
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "doctor reports a stuck removal after a delay, but a foreign finalizer at once") {
  edit_cluster("a", "metadata: {finalizers: [karmada.io/cluster-controller]}");
  remove({kinds::k_cluster, "", "a"});
  CHECK(run_doctor() == "");
  loop.run_for(30s);
  CHECK(run_doctor() == "removal-stuck@a");
  edit_cluster("b", "metadata: {finalizers: [example.com/keep]}");
  remove({kinds::k_cluster, "", "b"});
  CHECK(run_doctor() == "removal-stuck@a removal-stuck@b");
  CHECK(findings.at(1).evidence.find("example.com/keep") != std::string::npos);
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "doctor deletes a Cluster's leftovers, but not a recent registration's objects") {
  remove({kinds::k_cluster, "", "b"});
  const Step role = create_marked(agent_role("c"), {"hub-id", "c"});
  REQUIRE(control_plane().write(role.write));
  CHECK(run_doctor() == "leftover-credentials@b+ leftover-credentials@c leftover-namespace@b+");
  loop.run_for(11min);
  CHECK(run_doctor() == "leftover-credentials@b+ leftover-credentials@c+ leftover-namespace@b+");
  SUBCASE("the fixes delete every leftover") {
    fix();
    CHECK(run_doctor() == "");
  }
  SUBCASE("a name that is attached again before the fixes keeps its objects") {
    attach("b");
    fix();
    CHECK(steps.size() == 1);
    CHECK(run_doctor() == "");
  }
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "doctor reports leftovers on a member, but not another control plane's objects") {
  const auto add_account = [&](const Attachment& attachment) {
    for (const DesiredObject& desired : desired_account_objects({.name = attachment.cluster})) {
      static_cast<void>(server("a").write(create_marked(desired, attachment).write));
    }
  };
  const auto add_copy = [&](const std::string& sender) {
    server("a").put(kinds::k_config_map,
                    object(fmt::format("metadata: {{namespace: default, name: {0}, labels: "
                                       "{{karmada.io/managed: 'true'}}, annotations: "
                                       "{{work.karmada.io/namespace: karmada-es-{0}}}}}",
                                       sender)));
  };
  add_account({"hub-id", "old"});
  add_account({"other-id", "theirs"});
  add_copy("old");
  add_copy("theirs");
  CHECK(run_doctor() == "leftover-credentials@a+ orphan-object@a");
  fix();
  CHECK(run_doctor() == "orphan-object@a");
  CHECK(findings.front().object == "ConfigMap default/old");
  CHECK(server("a").get(CredentialRefs("theirs", k_cluster_namespace).token));
  CHECK(server("a").get(CredentialRefs("old", k_cluster_namespace).impersonator_token));
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "doctor says why a member cannot be read, and still reads the others") {
  edit_cluster("b", "spec: {id: rebuilt}");
  server("a").set_outage(Error{.cause = "no", .reason = kubeio::k_unreachable});
  CHECK(run_doctor() == "wrong-cluster@b unknown@a");
  server("a").set_outage(Error{.cause = "no", .status = 401});
  CHECK(run_doctor() == "credentials-refused@a wrong-cluster@b");
  server("a").set_outage(Error{.cause = "no", .reason = kubeio::k_untrusted});
  CHECK(run_doctor() == "server-untrusted@a wrong-cluster@b");
  remove({kinds::k_secret, k_cluster_namespace, "a"});
  CHECK(run_doctor() == "credentials-missing@a wrong-cluster@b unknown@a");
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "doctor reads every member, even if there are more than it reads at once") {
  for (int i = 0; i < 200; ++i) {
    attach(fmt::format("m{:03}", i));
  }
  edit_cluster("m199", "spec: {id: rebuilt}");
  CHECK(run_doctor() == "wrong-cluster@m199");
}

TEST_CASE("a credential is expiring in the last fifth of its life, clamped to 7 to 30 days") {
  const auto finding_for = [](int lived, int left) {
    const Time now{std::chrono::days(1000)};
    Findings found;
    check_expiry(Validity{now - std::chrono::days(lived), now + std::chrono::days(left)}, now, {},
                 found);
    return std::string(found.empty() ? "" : found.front().check.id);
  };
  CHECK(finding_for(334, 31) == "");
  CHECK(finding_for(336, 29) == "credentials-expiring");
  CHECK(finding_for(20, 10) == "");
  CHECK(finding_for(0, 6) == "credentials-expiring");
  CHECK(finding_for(365, -1) == "credentials-expired");
  // The payloads of the next two tokens are {"iat":1,"exp":20} and {"sub":"x"}.
  CHECK(token_validity("e30.eyJpYXQiOjEsImV4cCI6MjB9.c2ln")->until == Time(20s));
  CHECK(!token_validity("e30.eyJzdWIiOiJ4In0.c2ln"));
  CHECK(!token_validity("a.!.c"));
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "why shows an eviction's deadline, and the reason a cluster is filtered out") {
  attach("c");
  edit_cluster("c", "spec: {taints: [{key: wait, effect: NoSchedule}]}");
  place("[a, b, c]", evicted_to("[{name: b}]"));
  const Explanation explanation = why("cm");
  REQUIRE(explanation.cluster_results.size() == 3);
  CHECK(explanation.cluster_results[0].cluster == "b");
  CHECK(explanation.cluster_results[0].work_state == "none");
  CHECK(explanation.cluster_results[1].outcome == ClusterResult::Outcome::leaving);
  CHECK(explanation.cluster_results[1].eviction->deadline ==
        kubeio::parse_time("2030-01-01T00:10:00Z"));
  CHECK(explanation.cluster_results[2].reason == "it has the taint wait:NoSchedule");
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "why explains why each other matching policy did not claim the template") {
  const auto add_policy = [&](const ResourceType& type, const char* name, int priority) {
    control_plane().put(
        type, object(fmt::format("{{metadata: {{namespace: '{}', name: {}}}, spec: {{priority: {}, "
                                 "resourceSelectors: [{{apiVersion: v1, kind: ConfigMap}}]}}}}",
                                 type.namespaced ? "default" : "", name, priority)));
  };
  control_plane().put(kinds::k_config_map, object(R"(
metadata:
  namespace: default
  name: web
  labels: {propagationpolicy.karmada.io/permanent-id: p}
  annotations: {propagationpolicy.karmada.io/namespace: default, propagationpolicy.karmada.io/name: p})"));
  add_policy(kinds::k_policy, "p", 1);
  add_policy(kinds::k_policy, "high", 2);
  add_policy(kinds::k_policy, "low", 0);
  add_policy(kinds::k_policy, "same", 1);
  add_policy(kinds::k_cluster_policy, "wide", 9);
  std::vector<std::string> reasons;
  for (const PolicyResult& policy : why("ConfigMap").policies) {
    reasons.push_back(policy.reason);
  }
  CHECK(kubeio::join(reasons, "\n") ==
        "it selects it by its kind, with priority 1\n"
        "it would win now, but the other claimed the object first\n"
        "its priority, 0, is lower\n"
        "it is as good a match, and its name comes later\n"
        "a PropagationPolicy comes before any ClusterPropagationPolicy");
}

TEST_CASE_FIXTURE(DoctorWorld,
                  "F13: the remedy for a dead agent uses the names from its Helm release") {
  make_unready_pull_member("a");
  lease(k_cluster_namespace, "a", -1min);
  lease("edge", "karmada-agent-a", -1min);
  edit({kinds::k_lease, "edge", "karmada-agent-a"},
       "spec: {holderIdentity: my-release-5d8f7c9b6-x2k4q_0a1b}");
  REQUIRE(run_doctor().find("agent-dead@a") != std::string::npos);
  const auto dead = std::find_if(findings.begin(), findings.end(), [](const Finding& finding) {
    return finding.check.id == std::string("agent-dead");
  });
  CHECK(dead->remedy ==
        Hint(hints::kubectl("a", "rollout restart", {kinds::k_deployment, "edge", "my-release"})));
}

}  // namespace
