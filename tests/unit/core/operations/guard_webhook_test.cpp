#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/operations/guard/admission.hpp"
#include "core/operations/guard/guard.hpp"
#include "core/operations/guard/webhook_registration.hpp"
#include "tests/unit/core/operations/outage_fixture.hpp"

using namespace core;

namespace {

/// A guard in a dry run, whose cache is filled as a leader's is.
struct AdmittingWorld : testing::OutageWorld {
  AdmittingWorld() { guard.connect(k_control_plane, {.server = "https://hub"}); }

  /// Reviews an update of a binding. Returns the binding that the API server would store, or
  /// nothing if the webhook leaves the update as it is.
  std::optional<Binding> review(const Json& stored, Json updated) {
    if (!election) {
      election = start_guard(guard, loop, {}, {.only_reports = true});
    }
    loop.run_for(1s);
    const Json request = {{"kind", {{"group", kinds::k_binding.group()}}},
                          {"oldObject", stored},
                          {"object", updated}};
    std::optional<AdmittedHold> hold;
    guard.inspect([&](View& view) { hold = admission.review(view, request); });
    if (!hold) {
      return std::nullopt;
    }
    updated["spec"] = at(*items_at(hold->patch, "").at(0), "value");
    return read_binding(Object(updated));
  }

  /// Reviews the eviction of `web` from the cluster `a`.
  std::optional<Binding> evict(const std::string& task) {
    const Json stored = binding().object.json();
    Json updated = stored;
    updated["spec"].erase("clusters");
    updated["spec"]["gracefulEvictionTasks"] =
        testing::object("x: [{fromCluster: a, " + task + "}]").json()["x"];
    return review(stored, updated);
  }

  /// Reviews the update that takes a claim of `web` off the cluster `a`.
  std::optional<Binding> drop_claim() {
    const auto claim = [&](const char* clusters) {
      return testing::object(fmt::format(R"(
kind: ResourceBinding
metadata: {{namespace: {0}, name: data-persistentvolumeclaim}}
spec:
  resource: {{apiVersion: v1, kind: PersistentVolumeClaim, namespace: {0}, name: data}}
  requiredBy: [{{namespace: {0}, name: {1}, clusters: {2}}}])",
                                         binding().ref().ns, binding().ref().name, clusters))
          .json();
    };
    return review(claim("[{name: a}]"), claim("[]"));
  }

  Driver guard{loop, connector(), *this};
  std::shared_ptr<LeaderElector> election;
  HoldAdmission admission;
};

struct RegisteringWorld : testing::OutageWorld {
  RegisteringWorld() {
    guard.connect(k_control_plane, {.server = "https://hub"});
    guard.start("webhook", [this](View& view) { return registration.reconcile(view, is_active); });
    loop.run_for(1s);
  }

  /// The name and the URL of the stored webhook, after `duration`.
  std::string webhook_after(Duration duration) {
    loop.run_for(duration);
    const auto stored = control_plane().get(k_guard_webhook);
    if (!stored) {
      return "";
    }
    const Json& webhook = *items_at(stored->json(), "webhooks").at(0);
    const std::string name = text_at(webhook, "name");
    return name.substr(0, name.find('.')) + " " + text_at(webhook, "clientConfig.url");
  }

  bool is_active = true;
  WebhookRegistration registration{"https://guard/x", "ca"};
  Driver guard{loop, connector(), *this};
};

const std::string k_on_a = "placement: {clusterAffinity: {clusterNames: [a]}}";

}  // namespace

TEST_CASE("the webhook holds an eviction in the forms that the controller would") {
  for (const std::string purge_mode : {"Gracefully", "Directly"}) {
    CAPTURE(purge_mode);
    AdmittingWorld world;
    world.deploy(k_on_a);
    const auto stored = world.evict("reason: TaintUntolerated, purgeMode: " + purge_mode);
    REQUIRE(stored);
    CHECK(stored->evictions.at(0).is_guard_hold());
    CHECK(stored->evictions.at(0).purge_mode == read_purge_mode(purge_mode));
    CHECK(target_names(stored->advance_holds) == std::vector<std::string>{"a"});
  }
}

TEST_CASE("the webhook leaves alone an eviction that guard should not hold") {
  for (const char* task : {"reason: Drained", "reason: ApplicationFailure, purgeMode: Never",
                           "reason: TaintUntolerated, suppressDeletion: false",
                           "reason: ApplicationFailure, purgeMode: Immediately"}) {
    CAPTURE(task);
    AdmittingWorld world;
    world.deploy(k_on_a);
    CHECK(!world.evict(task));
  }
}

TEST_CASE(
    "the webhook holds a dependency however little the cache shows of its parent's eviction") {
  for (const std::string cached : {"the eviction", "the taint", "nothing"}) {
    CAPTURE(cached);
    AdmittingWorld world;
    world.deploy(k_on_a);
    world.driver.set_leader_check([] { return false; });
    if (cached == "the eviction") {
      world.patch(world.binding().ref(),
                  "spec: {clusters: null, gracefulEvictionTasks: [{fromCluster: a}]}");
    } else if (cached == "the taint") {
      world.set_taints("a",
                       "[{key: outage, effect: NoExecute, timeAdded: '2020-01-01T00:00:00Z'}]");
    } else {
      REQUIRE(world.evict("reason: TaintUntolerated"));
    }
    const auto stored = world.drop_claim();
    REQUIRE(stored);
    CHECK(stored->evictions.at(0).cluster == "a");
    CHECK(stored->evictions.at(0).is_guard_hold());
  }
}

TEST_CASE_FIXTURE(AdmittingWorld, "the webhook lets a dependency follow an edit of the policy") {
  deploy(k_on_a);
  // This eviction is over by the time of the edit.
  REQUIRE(evict("reason: TaintUntolerated"));
  patch({kinds::k_policy, "default", "main"},
        "spec: {placement: {clusterAffinity: {clusterNames: [b]}}}");
  CHECK(!drop_claim());
}

TEST_CASE_FIXTURE(RegisteringWorld, "the webhook gets evictions only once the probe has arrived") {
  CHECK(webhook_after(1s) == "probe https://guard/x");
  registration.on_request();
  CHECK(webhook_after(1min) == "evictions https://guard/x");
  is_active = false;
  CHECK(webhook_after(1s) == "");
}

TEST_CASE_FIXTURE(RegisteringWorld, "a webhook that the API server cannot reach is removed") {
  CHECK(webhook_after(12s) == "");
  CHECK(webhook_after(1min) == "");
}

TEST_CASE_FIXTURE(RegisteringWorld, "the webhook is not used without matchConditions") {
  patch(k_guard_webhook, "webhooks: [{name: probe, clientConfig: {url: 'https://guard/x'}}]");
  registration.on_request();
  CHECK(webhook_after(1s) == "");
}

TEST_CASE_FIXTURE(RegisteringWorld, "a replica leaves the webhook of the next leader alone") {
  is_active = false;
  patch(k_guard_webhook, "webhooks: [{name: evictions, clientConfig: {url: 'https://next/y'}}]");
  CHECK(guard.run(Job{"shutdown", {registration.withdraw()}}).steps.empty());
  CHECK(webhook_after(1s) == "evictions https://next/y");
}

TEST_CASE_FIXTURE(RegisteringWorld, "a leader with no webhook deletes that of an earlier leader") {
  REQUIRE(webhook_after(1s) == "probe https://guard/x");
  registration = WebhookRegistration();
  CHECK(webhook_after(1s) == "");
}
