#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/operations/simulate/outage.hpp"
#include "tests/unit/core/operations/outage_fixture.hpp"

using namespace core;

namespace {

const std::string k_stays_on_a = "placement: {clusterAffinity: {clusterNames: [a]}}";
const std::string k_falls_back_to_b = R"(placement: {clusterAffinities: [
  {affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]})";
const Settings k_stock_evicting = stock_settings(testing::k_evicting);

/// Runs `simulate outage`. In a forecast, the controllers notice both the start and the end of an
/// outage 35 s late.
struct ForecastWorld : testing::OutageWorld {
  explicit ForecastWorld(bool has_taint_policy = true) {
    if (has_taint_policy) {
      control_plane().put(kinds::k_taint_policy, testing::object(R"(
metadata: {name: dead}
spec:
  addOnConditions: [{conditionType: Ready, operator: NotIn, statusValues: ["True"]}]
  removeOnConditions: [{conditionType: Ready, operator: In, statusValues: ["True"]}]
  taints: [{key: dead, effect: NoExecute}])"));
    }
  }

  /// Forecasts what happens to the copies of one kind. "+a@40" means that a copy is created on `a`
  /// after 40 s, and "-a@40" that it is deleted. A `!` follows if the forecast reports harm, such
  /// as lost data.
  std::string forecast_copies(const Settings& settings, Duration length = 15min,
                              const std::string& kind = "Deployment",
                              const std::vector<std::string>& members = {"a"}) {
    const auto read = [&](View& view) { return take_outage_snapshot(view, members, snapshot); };
    const Outcome outcome = driver.run(Job{"read", {{.reconcile = read, .limit = 1min}}});
    REQUIRE(outcome.errors.empty());
    REQUIRE(outcome.steps.empty());
    const auto events = forecast_outage(snapshot, {members, length, 30s, has_guard}, settings);
    REQUIRE(events);
    std::string text;
    for (const OutageEvent& event : *events) {
      const bool is_made =
          event.action == OutageAction::created || event.action == OutageAction::recreated;
      if (event.object.starts_with(kind) && (is_made || event.action == OutageAction::deleted)) {
        text += fmt::format("{}{}{}@{}{}", text.empty() ? "" : " ", is_made ? '+' : '-',
                            event.cluster, event.at / 1s, event.harm.empty() ? "" : "!");
      }
    }
    return text;
  }

  OutageSnapshot snapshot;
  bool has_guard = false;
};

}  // namespace

TEST_CASE("an outage is forecast for Karmada and for the core, for several policies") {
  const std::string directly = ", failover: {cluster: {purgeMode: Directly}}";
  const std::string tolerating = R"(placement: {clusterAffinity: {clusterNames: [a]},
    clusterTolerations: [{key: dead, operator: Exists, tolerationSeconds: 300}]})";
  const std::vector<std::tuple<std::string, Duration, const char*, const char*>> cases = {
      {k_stays_on_a, 15min, "-a@935 +a@935", ""},
      {k_stays_on_a, 2min, "-a@635 +a@635", ""},
      {k_stays_on_a, 20s, "", ""},
      {k_stays_on_a + directly, 2min, "-a@155 +a@635", ""},
      {tolerating, 4min, "", ""},
      {tolerating, 5min + 1s, "-a@935 +a@935", ""},
      {"placement: {}", 2min, "-a@155 +a@155", ""},
      {k_falls_back_to_b, 15min, "+b@35 -a@935", "+b@35 -a@935"},
      {k_falls_back_to_b + directly, 15min, "+b@635 -a@935", ""},
  };
  for (const auto& [fields, length, stock, ours] : cases) {
    const std::string which = fields + std::string(" for ") + std::to_string(length / 1s);
    INFO(which);
    ForecastWorld world;
    world.deploy(fields);
    CHECK(world.forecast_copies(k_stock_evicting, length) == stock);
    CHECK(world.forecast_copies(testing::k_evicting, length) == ours);
  }
}

TEST_CASE("Karmada evicts nothing with its Failover gate off, or by the eviction timeout") {
  ForecastWorld tainting;
  tainting.deploy(k_falls_back_to_b);
  CHECK(tainting.forecast_copies(stock_settings({.no_execute_taint_eviction = true})).empty());

  ForecastWorld world(false);
  world.deploy(k_falls_back_to_b);
  Settings settings = testing::k_evicting;
  settings.failover_eviction_timeout = 1min;
  CHECK(world.forecast_copies(stock_settings(settings)).empty());
  CHECK(world.forecast_copies(settings) == "+b@395 -a@935");
}

TEST_CASE("Karmada deletes the PVC that a workload depends on, and the core keeps it") {
  ForecastWorld world;
  const std::string claim = "PersistentVolumeClaim";
  world.create({"v1", claim, "persistentvolumeclaims", true}, "metadata: {name: data}");
  world.deploy(k_falls_back_to_b + ", propagateDeps: true", 2,
               "{volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}");
  CHECK(world.forecast_copies(k_stock_evicting, 15min, claim) == "+b@35 -a@935!");
  CHECK(world.forecast_copies(testing::k_evicting, 15min, claim) == "+b@35");
}

TEST_CASE("a workload that is unhealthy now is not expected to be healthy elsewhere") {
  ForecastWorld world;
  world.deploy(k_falls_back_to_b);
  world.set_health("a", "Unhealthy");
  CHECK(world.forecast_copies(k_stock_evicting, 2min) == "+b@35 -a@635");
  CHECK(world.forecast_copies(testing::k_evicting, 2min) == "+b@35 -b@155");
}

TEST_CASE("a forecast can cover several members, or an outage that has already begun") {
  ForecastWorld world;
  world.deploy("placement: {}");
  CHECK(world.forecast_copies(k_stock_evicting, 15min, "Deployment", {"a", "b"}) ==
        "-a@935 -b@935 +a@935 +b@935");
  world.set_ready("a", false);
  world.set_taints("a", "[{key: dead, effect: NoExecute}]");
  REQUIRE(world.works("a") == "Deployment!");
  CHECK(world.forecast_copies(k_stock_evicting, 1min) == "-a@95 +a@95");
  CHECK(world.forecast_copies(testing::k_evicting, 1min).empty());
}

TEST_CASE("the forecast for another scheduler's binding is reported as unknown") {
  ForecastWorld world;
  world.deploy(k_stays_on_a);
  world.patch({kinds::k_policy, "default", "main"}, "spec: {schedulerName: other}");
  CHECK(world.forecast_copies(k_stock_evicting).empty());
  const SimulatedTemplate& subject = world.snapshot.templates.at("Deployment default/web");
  CHECK(subject.is_affected);
  CHECK(subject.obstacle == "it is placed by the scheduler other");
}

TEST_CASE("the forecast for Karmada with guard deletes only what has been replaced") {
  ForecastWorld world;
  world.has_guard = true;
  SUBCASE("a pinned workload") {
    world.deploy(k_stays_on_a);
    CHECK(world.forecast_copies(k_stock_evicting) == "");
  }
  SUBCASE("a workload with a fallback") {
    world.deploy(k_falls_back_to_b);
    CHECK(world.forecast_copies(k_stock_evicting) == "+b@35 -a@935");
  }
  SUBCASE("a workload whose replacement never becomes healthy") {
    world.deploy(k_falls_back_to_b);
    world.set_health("a", "Unhealthy");
    CHECK(world.forecast_copies(k_stock_evicting) == "+b@35 -b@935");
  }
  SUBCASE("a workload with a fallback, under Directly") {
    world.deploy(k_falls_back_to_b + ", failover: {cluster: {purgeMode: Directly}}");
    CHECK(world.forecast_copies(k_stock_evicting) == "");
  }
}
