#pragma once

#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/api/settings.hpp"
#include "tests/unit/core/world.hpp"

// A fixture for the tests of policies, scheduling and failover, which need no member API servers.
namespace testing {

/// A Ready push Cluster that can run 100 Pods, and serves Deployments, ConfigMaps and PVCs.
/// `changes` is a merge patch in YAML, which is applied to that Cluster.
core::Object cluster_object(const std::string& name, const std::string& changes = "{}");

/// Formats the targets as "a:2 b:1", or as "a b" if they have no replicas.
std::string text_of(const std::vector<core::TargetCluster>& targets);

/// A control plane on which only `scheduling_controllers` run, so no Works are created. Each method
/// that changes an object, except `put_work`, then runs the controllers until they stop writing.
/// Templates, policies and bindings are in the namespace `default`, and a `name` parameter is the
/// name of a binding.
struct SchedulingWorld : World {
  explicit SchedulingWorld(const std::vector<std::string>& clusters,
                           const core::Settings& settings = {});

  void settle();
  void create(const core::ResourceType& type, const std::string& yaml);
  void patch(const core::ObjectRef& ref, const std::string& yaml,
             const std::string& subresource = "");
  void remove(const core::ObjectRef& ref);

  /// Creates the PropagationPolicy `main`, which selects every object of the type.
  void add_policy(const core::ResourceType& type, const std::string& spec);
  void add_deployment(int replicas, const std::string& pod_spec = "{}");
  /// Sets the Cluster's Ready condition, and replaces its taints: an unready Cluster gets the
  /// not-ready taints NoSchedule and NoExecute, and a Ready Cluster gets none.
  void set_ready(const std::string& cluster, bool ready);
  /// Stores the binding's Work for the cluster, as applied, with the cluster's replicas and the
  /// given health.
  void put_work(const std::string& name, const std::string& cluster, const std::string& health);
  /// Writes each cluster's health to its Work and to the binding's `status.aggregatedStatus`, as
  /// the status controllers would.
  void report_health(const std::string& name, const core::StringMap& health);

  core::Binding binding(const std::string& name = "web-deployment");
  std::string targets(const std::string& name = "web-deployment");
  /// The clusters of the binding's eviction tasks. A cluster is followed by `!` if its task has
  /// `suppressDeletion`.
  std::string tasks(const std::string& name = "web-deployment");
  std::string condition(const std::string& type, const std::string& name = "web-deployment");
  bool has_event(const std::string& reason);
};

}  // namespace testing
