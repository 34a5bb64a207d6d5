#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/manager/manager.hpp"
#include "core/controllers/manager/run_once.hpp"
#include "core/controllers/manager/unsupported_features.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/plan/steps.hpp"
#include "tests/unit/core/world.hpp"

namespace {

using namespace core;
using testing::object;

/// Two replicas, `driver` and `other`, under leader election. Each has one controller, which
/// annotates every new ConfigMap with the replica's identity, so a test can see who is writing.
struct ElectionWorld : testing::World {
  ElectionWorld() : other(loop, connector(), *this) {
    other.connect(k_control_plane, {.server = "https://hub"});
    control_plane().put(kinds::k_namespace, object("metadata: {name: karmada-system}"));
  }

  std::shared_ptr<LeaderElector> start(Driver& on, const std::string& identity) {
    const auto add_identity = [identity](View& view, const ObjectRef& ref) {
      const auto seen = view.get(k_control_plane, ref, ReadMode::watch_all);
      return seen.is_present() && seen->annotation("by").empty()
                 ? Plan::of(steps::annotate(k_control_plane, ref.type, *seen, "by", identity,
                                            "to be seen"))
                 : Plan();
    };
    return start_with_leader_election(
        on, loop, {k_manager_lease, k_scheduler_lease}, {.identity = identity},
        {{"sign", k_control_plane, {kinds::k_config_map}, add_identity}});
  }

  std::string writer() {
    const Object put = control_plane().put(
        kinds::k_config_map,
        object(fmt::format("metadata: {{namespace: default, name: c{}}}",
                           control_plane().list({kinds::k_config_map}).size())));
    loop.run_for(500ms);
    return control_plane().get(put.ref(kinds::k_config_map))->annotation("by");
  }

  std::string holders() {
    std::string all;
    for (const char* name : {k_manager_lease, k_scheduler_lease}) {
      const auto lease = control_plane().get({kinds::k_lease, k_system_namespace, name});
      all += "[" + (lease ? lease->text("spec.holderIdentity") : "") + "]";
    }
    return all;
  }

  void stock_renews(const char* name, Duration skew = 0s) {
    control_plane().put(kinds::k_lease,
                        object(fmt::format(R"(
metadata: {{namespace: karmada-system, name: {}}}
spec: {{holderIdentity: stock, leaseDurationSeconds: 15, renewTime: '{}'}})",
                                           name, kubeio::format_micro_time(loop.now() + skew))));
  }

  Outcome run_once() {
    const auto start = [&](Driver& pass) {
      return start_controller_manager(pass, loop, {}, {.identity = "pass"});
    };
    return run_controllers_once(loop, connector(), {.server = "https://hub"}, *this, start,
                                {.limit = 5s});
  }

  Driver other;
};

TEST_CASE_FIXTURE(ElectionWorld,
                  "one of two replicas leads, and the other takes over when it steps down") {
  const auto a = start(driver, "a");
  const auto b = start(other, "b");
  loop.run_for(5min);
  CHECK(holders() == "[a][a]");
  CHECK(writer() == "a");
  CHECK(b->other_leader().value().cause == "it is held by a");
  CHECK(driver.run(Job{"stop", {a->step_down()}}).errors.empty());
  CHECK(writer() == "b");
  CHECK(holders() == "[b][b]");
}

TEST_CASE_FIXTURE(ElectionWorld,
                  "a replica takes neither Lease while another holder renews one of them") {
  Duration skew = 0s;
  SUBCASE("the holder's clock is correct") {}
  SUBCASE("the holder's clock is behind") {
    skew = -1h;
  }
  SUBCASE("the holder's clock is ahead") {
    skew = 1h;
  }
  stock_renews(k_scheduler_lease, skew);
  start(driver, "a");
  for (int renewal = 0; renewal < 30; ++renewal) {
    loop.run_for(2s);
    stock_renews(k_scheduler_lease, skew);
  }
  CHECK(writer() == "");
  CHECK(holders() == "[][stock]");
  loop.run_for(15s);
  CHECK(holders() == "[a][a]");
  CHECK(writer() == "a");
}

TEST_CASE_FIXTURE(ElectionWorld,
                  "a replica that loses one Lease stops writing, and releases the other Lease") {
  start(driver, "a");
  CHECK(writer() == "a");
  stock_renews(k_scheduler_lease);
  loop.run_for(1ms);
  CHECK(writer() == "");
  CHECK(holders() == "[][stock]");
  loop.run_for(15s);
  CHECK(writer() == "a");
}

TEST_CASE_FIXTURE(ElectionWorld,
                  "a replica that cannot renew its Leases stops leading before they expire") {
  const auto a = start(driver, "a");
  loop.run_for(1s);
  control_plane().set_outage(Error{.cause = "connection refused", .reason = kubeio::k_unreachable});
  loop.run_for(8s);
  CHECK(a->is_leader_at(loop.now()));
  loop.run_for(1s);
  CHECK(!a->is_leader_at(loop.now()));
  control_plane().set_outage(std::nullopt);
  CHECK(writer() == "a");
}

TEST_CASE_FIXTURE(ElectionWorld,
                  "running the controllers once converges or says why not, and keeps no Lease") {
  control_plane().put(kinds::k_cluster, object("{metadata: {name: m1}, spec: {syncMode: Pull}}"));
  SUBCASE("nothing blocks the controllers") {
    const Outcome first = run_once();
    CHECK(first.errors.empty());
    CHECK(!first.steps.empty());
    CHECK(run_once().steps.empty());
    CHECK(holders() == "[][]");
  }
  SUBCASE("another process holds a Lease") {
    stock_renews(k_manager_lease);
    const Outcome outcome = run_once();
    CHECK(outcome.errors.at(0).kind == ErrorKind::refused);
    CHECK(outcome.steps.empty());
    CHECK(holders() == "[stock][]");
  }
  SUBCASE("an execution namespace stays terminating") {
    control_plane().put(kinds::k_namespace,
                        object("metadata: {name: karmada-es-m1, finalizers: [x/y], "
                               "deletionTimestamp: '2029-01-01T00:00:00Z'}"));
    const Outcome outcome = run_once();
    CHECK(outcome.errors.at(0).kind == ErrorKind::unfinished);
    CHECK(outcome.errors.at(0).object == "Namespace karmada-es-m1");
    CHECK(holders() == "[][]");
  }
}

TEST_CASE_FIXTURE(testing::World,
                  "the startup check reports every object that uses an unsupported feature") {
  const auto check = [&](bool allowed) {
    Driver fresh(loop, connector(), *this);
    fresh.connect(k_control_plane, {.server = "https://hub"});
    return fresh.run(Job{"check", {find_unsupported(allowed)}});
  };
  CHECK(check(false).errors.empty());
  control_plane().put({"autoscaling.karmada.io/v1alpha1", "FederatedHPA", "federatedhpas", true},
                      object("metadata: {namespace: default, name: web}"));
  control_plane().put(kinds::k_policy, object(R"(
metadata: {namespace: default, name: batch}
spec: {resourceSelectors: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}]})"));
  const auto errors = check(false).errors;
  REQUIRE(errors.size() == 2);
  CHECK(errors[0].kind == ErrorKind::refused);
  CHECK(errors[0].object == "PropagationPolicy default/batch");
  CHECK(errors[1].object == "FederatedHPA default/web");
  CHECK(check(true).errors.empty());
  CHECK(check(true).notes.size() == 2);
}

}  // namespace
