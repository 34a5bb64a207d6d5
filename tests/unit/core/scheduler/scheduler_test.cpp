#include "core/scheduler/scheduler.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/controllers/placement/failover.hpp"
#include "core/scheduler/candidate.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

using namespace core;
using testing::object;

namespace {

std::string with_pods(int pods, const std::string& spec = "{}") {
  return fmt::format("{{spec: {}, status: {{resourceSummary: {{allocatable: {{pods: '{}'}}}}}}}}",
                     spec, pods);
}

std::string weights(int a, int b) {
  return fmt::format(R"(replicaScheduling: {{weightPreference: {{staticWeightList: [
    {{targetCluster: {{clusterNames: [a]}}, weight: {}}},
    {{targetCluster: {{clusterNames: [b]}}, weight: {}}}]}}}})",
                     a, b);
}

std::string spread_over(int least, int most) {
  return fmt::format(
      "\nspreadConstraints: [{{spreadByField: cluster, minGroups: {}, maxGroups: {}}}]", least,
      most);
}

const std::string k_even = "replicaScheduling: {replicaSchedulingType: Divided}";
const std::string k_dynamic =
    "replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}";
const std::string k_aggregated = "replicaScheduling: {replicaDivisionPreference: Aggregated}";
const std::string k_ordered = R"(
clusterAffinities: [{affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}])";
const std::string k_regions = R"(spreadConstraints: [
  {spreadByField: region, minGroups: 1, maxGroups: 1}, {spreadByField: cluster, minGroups: 1, maxGroups: 2}])";
const std::string k_unready = "status: {conditions: [{type: Ready, status: 'False'}]}";
const std::string k_tainted = "spec: {taints: [{key: k, value: v, effect: NoSchedule}]}";
const std::string k_no_apis = "status: {apiEnablements: []}";
const std::string k_deleting = "metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}";

struct Case {
  const char* name;
  std::string placement;
  std::vector<std::string> clusters;  ///< A merge patch for each of the Clusters a, b, c...
  std::int64_t replicas = 0;
  std::vector<TargetCluster> current;
  const char* expected = "";
  ScheduleOutcome outcome = ScheduleOutcome::success;
  bool fresh = false;
  const char* uid = "";
};

Fleet fleet_of(const std::vector<std::string>& changes) {
  Fleet fleet;
  for (const std::string& change : changes) {
    const std::string name(1, static_cast<char>('a' + fleet.size()));
    fleet.push_back(read_cluster(testing::cluster_object(name, change)));
  }
  return fleet;
}

void check(const std::vector<Case>& cases) {
  for (const Case& one : cases) {
    INFO(std::string(one.name));
    const ScheduleRequest schedule_request{
        .resource = {.api_version = "apps/v1", .kind = "Deployment", .uid = one.uid},
        .placement = read_placement(object(one.placement).json()),
        .replicas = one.replicas,
        .current = one.current,
        .placement_changed = one.current.empty(),
        .fresh = one.fresh};
    const Schedule result = schedule(schedule_request, fleet_of(one.clusters), {});
    CHECK(testing::text_of(result.targets) == one.expected);
    CHECK(result.outcome == one.outcome);
  }
}

}  // namespace

TEST_CASE("the scheduler filters clusters") {
  // clang-format off
  check({
    {"everywhere", "{}", {"{}", "{}"}, 2, {}, "a:2 b:2"},
    {"by name, less exclusions", "clusterAffinity: {clusterNames: [a, b], exclude: [a]}", {"{}", "{}", "{}"}, 0, {}, "b"},
    {"by label", "clusterAffinity: {labelSelector: {matchLabels: {t: x}}}", {"{}", "metadata: {labels: {t: x}}"}, 0, {}, "b"},
    {"by any zone", "clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: In, values: [z]}]}}", {"spec: {zones: [w, z]}", "{}"}, 0, {}, "a"},
    {"not in a region", "clusterAffinity: {fieldSelector: {matchExpressions: [{key: region, operator: NotIn, values: [r]}]}}", {"spec: {region: r}", "{}"}, 0, {}, "b"},
    {"a taint keeps it out", "{}", {k_tainted, "{}"}, 0, {}, "b"},
    {"unless it is tolerated", "clusterTolerations: [{key: k, operator: Exists}]", {k_tainted}, 0, {}, "a"},
    {"a taint takes nothing", "{}", {k_tainted, "{}"}, 0, {{"a"}}, "a b"},
    {"a missing API keeps it out", "{}", {k_no_apis}, 0, {}, "", ScheduleOutcome::no_cluster_fit},
    {"a missing API takes nothing", "{}", {k_no_apis}, 0, {{"a"}}, "a"},
    {"a terminating cluster is dropped", k_even, {k_deleting, "{}"}, 4, {{"a", 2}, {"b", 2}}, "b:4"},
    {"even with no room elsewhere", k_dynamic, {k_deleting, with_pods(0)}, 4, {{"a", 2}, {"b", 2}}, "b:2", ScheduleOutcome::unschedulable},
    {"the first affinity that fits", k_ordered, {k_tainted, "{}"}, 1, {}, "b:1"},
  });
  // clang-format on
}

TEST_CASE("the scheduler divides replicas") {
  // clang-format off
  check({
    {"by weight", weights(1, 2), {"{}", "{}", "{}"}, 9, {}, "a:3 b:6"},
    {"a tie goes to the one with fewer", weights(1, 3), {"{}", "{}"}, 2, {}, "a:1 b:1"},
    {"then by name, for an even hash", k_even, {"{}", "{}"}, 3, {}, "a:2 b:1", ScheduleOutcome::success, false, "a"},
    {"or in reverse, for an odd one", k_even, {"{}", "{}"}, 3, {}, "a:1 b:2", ScheduleOutcome::success, false, "b"},
    {"two thousand million, at once", weights(1, 3), {"{}", "{}"}, 2'000'000'000, {}, "a:500000000 b:1500000000"},
    {"by room", k_dynamic, {with_pods(10), with_pods(30)}, 8, {}, "a:2 b:6"},
    {"growth splits the increase", k_dynamic, {with_pods(10), with_pods(30)}, 12, {{"a", 8}}, "a:9 b:3"},
    {"shrinking keeps proportions", k_dynamic, {with_pods(10), with_pods(90)}, 4, {{"a", 6}, {"b", 2}}, "a:3 b:1"},
    {"a satisfied one stays", k_dynamic, {with_pods(0), with_pods(90)}, 4, {{"a", 4}}, "a:4"},
    {"until it is rebalanced", k_dynamic, {with_pods(6), with_pods(30)}, 4, {{"a", 4}}, "a:1 b:3", ScheduleOutcome::success, true},
    {"too little room", k_dynamic, {with_pods(1), with_pods(1)}, 7, {{"a", 4}}, "a:4", ScheduleOutcome::unschedulable},
    {"packed into the largest", k_aggregated, {with_pods(5), with_pods(9), with_pods(3)}, 8, {}, "b:8"},
    {"or those in use", k_aggregated, {with_pods(5), with_pods(9)}, 4, {{"a", 1}}, "a:4"},
  });
  // clang-format on
}

TEST_CASE("the scheduler spreads over clusters and regions") {
  const std::string east = "{region: east}";
  const std::string west = "{region: west}";
  // clang-format off
  check({
    {"the roomiest", spread_over(1, 2), {with_pods(1), with_pods(9), with_pods(5)}, 1, {}, "b:1 c:1"},
    {"current targets first", spread_over(1, 1), {with_pods(1), with_pods(9)}, 1, {{"a", 1}}, "a:1"},
    {"too few", spread_over(2, 2), {"{}"}, 1, {}, "", ScheduleOutcome::scheduler_error},
    {"a roomier one is swapped in", k_dynamic + spread_over(1, 1), {with_pods(1), with_pods(9)}, 5, {{"a", 1}}, "b:5"},
    {"static weights ignore it", k_even + spread_over(1, 1), {"{}", "{}"}, 2, {}, "a:1 b:1"},
    {"the best region", k_regions, {with_pods(9, east), with_pods(9, west), with_pods(9, west), "{}"}, 1, {}, "b:1 c:1"},
    {"a better region draws nothing", k_regions, {with_pods(9, east), with_pods(9, west), with_pods(9, west)}, 1, {{"a", 1}}, "a:1"},
  });
  // clang-format on
}

TEST_CASE("an unready cluster neither gains nor loses replicas") {
  // clang-format off
  check({
    {"no new copy", "clusterTolerations: [{operator: Exists}]", {k_unready, "{}"}, 2, {}, "b:2"},
    {"static growth", k_even, {k_unready, "{}"}, 8, {{"a", 2}, {"b", 2}}, "a:2 b:6"},
    {"dynamic growth", k_dynamic, {k_unready, "{}"}, 8, {{"a", 2}, {"b", 2}}, "a:2 b:6"},
    {"growth waits for it", k_even, {k_unready}, 3, {{"a", 2}}, "a:2", ScheduleOutcome::unschedulable},
    {"rather than take the next affinity", k_even + k_ordered, {k_unready, "{}"}, 3, {{"a", 2}}, "a:2", ScheduleOutcome::unschedulable},
    {"or swap it out", k_dynamic + spread_over(1, 1), {k_unready, "{}"}, 3, {{"a", 2}}, "a:2", ScheduleOutcome::unschedulable},
  });
  // clang-format on
}

TEST_CASE("available replicas follow from the scarcest resource, or from the resource models") {
  const Object request = object("resourceRequest: {cpu: 500m, memory: 1Gi}");
  const auto available_with = [&](const std::string& changes) {
    return estimate_available_replicas(fleet_of({changes}).front(), request);
  };
  CHECK(available_with(R"(status: {resourceSummary: {allocatable: {cpu: '4', memory: 64Gi},
    allocated: {cpu: 1200m}, allocating: {cpu: 500m}}})") == 4);
  CHECK(available_with("status: {resourceSummary: {allocatable: {cpu: '4'}}}") == 0);
  CHECK(available_with("status: {resourceSummary: null}") == 0);
  CHECK(available_with(R"(
spec: {resourceModels: [{grade: 1, ranges: [{name: cpu, min: '2'}, {name: memory, min: 3Gi}]}]}
status: {resourceSummary: {allocatableModelings: [{grade: 1, count: 5}]}})") == 15);
}

TEST_CASE("eviction pauses when all clusters, or most and at least three, are unready") {
  const auto is_paused = [](std::size_t unready, std::size_t total) {
    std::vector<std::string> changes(unready, k_unready);
    changes.resize(total, "{}");
    return eviction_pause(fleet_of(changes), {}, Time() + 1h).is_on;
  };
  CHECK(is_paused(2, 2));
  CHECK(is_paused(3, 5));
  CHECK(is_paused(11, 20));
  CHECK_FALSE(is_paused(2, 3));
  CHECK_FALSE(is_paused(3, 6));
}
