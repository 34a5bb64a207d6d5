// Tests that a workload and its Service are not separated when evictions are cancelled.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/placement/binding_targets.hpp"
#include "core/operations/guard/guard.hpp"
#include "tests/unit/core/operations/outage_fixture.hpp"

using namespace core;

namespace {

/// The Deployment `web` and its Service, under one policy that prefers `a`, then `b`, then `c`.
/// Both start on `a`, and `guard` has not run yet.
struct FrontendWorld : testing::OutageWorld {
  explicit FrontendWorld(const std::string& purge_mode) {
    const ResourceType service{"v1", "Service", "services", true};
    control_plane().discovery.resources.push_back({service});
    for (const char* name : {"a", "b", "c"}) {
      control_plane().put(kinds::k_cluster, testing::cluster_object(name, R"(status:
  apiEnablements:
  - {groupVersion: apps/v1, resources: [{kind: Deployment}]}
  - {groupVersion: v1, resources: [{kind: Service}]})"));
    }
    create(service, "{metadata: {name: web}, spec: {selector: {app: web}}}");
    create(
        kinds::k_deployment,
        "{metadata: {name: web}, spec: {replicas: 1, template: {metadata: {labels: {app: web}}}}}");
    add_policy(service, fmt::format(R"(
  resourceSelectors: [{{apiVersion: v1, kind: Service}}, {{apiVersion: apps/v1, kind: Deployment}}]
  failover: {{cluster: {{purgeMode: {}}}}}
  placement:
    clusterAffinities:
    - {{affinityName: a, clusterNames: [a]}}
    - {{affinityName: b, clusterNames: [b]}}
    - {{affinityName: c, clusterNames: [c]}})",
                                    purge_mode));
    set_health("a", "Healthy");
    guard.connect(k_control_plane, {.server = "https://hub"});
  }

  /// Places the binding on `cluster`, with a hold on `held` unless that is empty.
  void place(const std::string& name, const std::string& cluster, const std::string& held = "",
             const std::string& purge_mode = "Gracefully") {
    const Binding stored = binding(name);
    BindingTargets next{.targets = {{cluster, stored.replicas}}};
    if (!held.empty()) {
      next.evictions.push_back({{.cluster = held,
                                 .replicas = stored.replicas,
                                 .purge_mode = read_purge_mode(purge_mode),
                                 .reason = k_taint_reason,
                                 .producer = k_guard_producer,
                                 .suppress_deletion = true,
                                 .created = loop.now()},
                                std::vector<TargetCluster>{{held, stored.replicas}}});
      next.advance_holds = *next.evictions.back().before;
    }
    Json json = stored.object.json();
    write_binding_targets(json, next);
    json["status"]["schedulerObservingAffinityName"] = cluster;
    control_plane().put(kinds::k_binding, Object(json));
    settle();
  }

  void run_guard() {
    start_guard(guard, loop, {}, {});
    loop.run_for(25s);
  }

  Driver guard{loop, connector(), *this};
};

}  // namespace

TEST_CASE("a workload and its Service that each have an old copy beside the other do not swap") {
  FrontendWorld world("Gracefully");
  world.place("web-deployment", "b", "a");
  world.place("web-service", "b", "a");
  world.place("web-deployment", "a", "b");
  world.set_health("a", "Healthy");
  world.set_health("b", "Healthy");
  world.run_guard();
  CHECK(world.targets() == "a:1");
  CHECK(world.targets("web-service") == "a");
}

TEST_CASE("under Directly, a workload is put back only if its Service has not moved anywhere") {
  for (const std::string service_on : {"a", "b", "c"}) {
    CAPTURE(service_on);
    FrontendWorld world("Directly");
    world.place("web-deployment", "b", "a", "Directly");
    world.place("web-service", service_on);
    world.run_guard();
    CHECK(world.targets() == std::string(service_on == "a" ? "a:1" : "b:1"));
  }
}
