#include "core/election/leases.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/manager/manager.hpp"
#include "tests/unit/core/world.hpp"

namespace {

using namespace core;
using testing::object;

struct LeaseWorld : testing::World {
  LeaseWorld() {
    control_plane().put(kinds::k_namespace, object("metadata: {name: karmada-system}"));
  }

  [[nodiscard]] std::string written_by_stock() const {
    return fmt::format(
        "managedFields: [{{manager: karmada-controller-manager, time: '{}', "
        "fieldsV1: {{'f:spec': {{'f:renewTime': {{}}}}}}}}]",
        kubeio::format_time(loop.now()));
  }

  void stock_renews_in(const std::string& ns, Duration skew = 0s) {
    for (const char* name : {k_manager_lease, k_scheduler_lease}) {
      control_plane().put(kinds::k_lease,
                          object(fmt::format(R"(
metadata: {{namespace: {}, name: {}, {}}}
spec: {{holderIdentity: stock, leaseDurationSeconds: 15, renewTime: '{}'}})",
                                             ns, name, written_by_stock(),
                                             kubeio::format_micro_time(loop.now() + skew))));
    }
  }

  void stock_writes_cluster() {
    control_plane().put(kinds::k_cluster,
                        object("metadata: {name: m1, " + written_by_stock() + "}"));
  }

  /// Acts as a running karmada-controller-manager, which finishes each WorkloadRebalancer and later
  /// deletes it. Fails the test if the core becomes the leader meanwhile.
  void stock_runs_for(Duration time) {
    for (const Time end = loop.now() + time; loop.now() < end; loop.run_for(1s)) {
      for (const Object& one : control_plane().list({kinds::k_rebalancer})) {
        const bool is_over = loop.now() - one.meta().created > 15s;
        REQUIRE(control_plane().write(
            {.verb = is_over ? Verb::remove : Verb::patch,
             .ref = one.ref(kinds::k_rebalancer),
             .subresource = is_over ? "" : "status",
             .body = object("status: {finishTime: '2030-01-01T00:00:00Z'}")}));
      }
      REQUIRE_FALSE(election->is_leader_at(loop.now()));
    }
  }

  void watch_manager() {
    driver.start("command", [this](View& view) {
      Plan plan;
      is_down = is_manager_down(view, plan, "m1");
      return plan;
    });
  }

  void start() { election = start_controller_manager(driver, loop, {}, {.identity = "core"}); }

  std::shared_ptr<LeaderElector> election;
  bool is_down = false;
};

TEST_CASE_FIXTURE(LeaseWorld,
                  "F1, F2: Leases are found in any namespace, even if the holder's clock lags") {
  const std::string ns = "karmada";
  control_plane().put(kinds::k_namespace, object("metadata: {name: karmada}"));
  stock_renews_in(ns, -30s);
  stock_writes_cluster();
  start();
  watch_manager();
  for (int i = 0; i < 20; ++i) {
    loop.run_for(2s);
    CHECK(election->other_leader());
    CHECK_FALSE(election->is_leader_at(loop.now()));
    CHECK_FALSE(is_down);
    stock_renews_in(ns, -30s);
  }
  loop.run_for(17s);
  CHECK(election->is_leader_at(loop.now()));
  const auto leases = control_plane().list({kinds::k_lease});
  CHECK(leases.size() == 2);
  for (const Object& lease : leases) {
    CHECK(lease.ns() + " " + lease.text("spec.holderIdentity") == "karmada core");
  }
  CHECK(control_plane().list({kinds::k_rebalancer}).empty());
}

TEST_CASE_FIXTURE(LeaseWorld,
                  "F1: the core does not lead while a controller-manager runs without a Lease") {
  stock_writes_cluster();
  start();
  stock_runs_for(2min);
  CHECK(control_plane().list({kinds::k_lease}).empty());
  loop.run_for(40s);
  CHECK(election->is_leader_at(loop.now()));
  loop.run_for(1min);
  CHECK(control_plane().list({kinds::k_rebalancer}).empty());

  stock_writes_cluster();
  loop.run_for(10ms);
  stock_runs_for(1min);
}

TEST_CASE_FIXTURE(LeaseWorld, "F1: a command waits for a controller-manager without a Lease") {
  watch_manager();
  loop.run_for(1s);
  CHECK(is_down);
  stock_writes_cluster();
  loop.run_for(29s);
  CHECK_FALSE(is_down);
  loop.run_for(2s);
  CHECK(is_down);
}

}  // namespace
