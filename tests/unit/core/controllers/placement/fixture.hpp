#pragma once

#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/api/settings.hpp"
#include "tests/unit/core/world.hpp"

namespace testing {

/// A ready Cluster with room for 100 pods that serves the usual kinds, after a YAML merge patch.
core::Object cluster_object(const std::string& name, const std::string& changes = "{}");

/// "a:2 b:1", or "a b" where there are no replicas.
std::string text_of(const std::vector<core::TargetCluster>& targets);

/// A control plane on which only the placement controllers run. Each change is left to settle.
/// Templates, policies and bindings are in the namespace `default`.
struct Placing : World {
  explicit Placing(const std::vector<std::string>& clusters, const core::Settings& settings = {});

  void settle();
  void create(const core::ResourceType& type, const std::string& yaml);
  void patch(const core::ObjectRef& ref, const std::string& yaml, const std::string& part = "");
  void remove(const core::ObjectRef& ref);

  /// The policy `main`, which selects every object of the type.
  void add_policy(const core::ResourceType& type, const std::string& spec);
  void add_deployment(int replicas, const std::string& pod_spec = "{}");
  /// With the taints that go with it, NoExecute included.
  void set_ready(const std::string& cluster, bool ready);
  /// The binding's applied Work on the cluster, with its share and that health.
  void put_work(const std::string& name, const std::string& cluster, const std::string& health);
  /// Reports on the binding and its Works, as execution would.
  void report(const std::string& name, const core::StringMap& health);

  core::Binding binding(const std::string& name = "web-deployment");
  std::string targets(const std::string& name = "web-deployment");
  /// The clusters of its eviction tasks, each followed by `!` if it suppresses deletion.
  std::string tasks(const std::string& name = "web-deployment");
  std::string condition(const std::string& type, const std::string& name = "web-deployment");
  bool has_event(const std::string& reason);
};

}  // namespace testing
