#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/api/cluster.hpp"
#include "kubeio/meta/selector.hpp"

// The placement and resource selectors of a PropagationPolicy or ClusterPropagationPolicy.
// Karmada's counterpart is pkg/apis/policy/v1alpha1.
namespace core {

/// Selects clusters. An empty affinity selects every cluster.
struct ClusterAffinity {
  std::string name;  ///< `affinityName`, for an entry of `clusterAffinities`.
  std::vector<std::string> cluster_names;
  std::vector<std::string> excluded;
  kubeio::Selector labels;
  kubeio::Selector fields;  ///< Selects by `provider`, `region` and `zone`.
  bool unreadable = false;  ///< A selector is malformed, so the affinity matches no cluster.

  [[nodiscard]] bool matches(const Cluster& cluster) const;
};

struct Toleration {
  std::string key;
  bool any_value = false;  ///< `operator: Exists`.
  std::string value;
  std::string effect;
  std::optional<Duration> limit;

  [[nodiscard]] bool tolerates(const Taint& taint) const;
};

/// An entry of `spreadConstraints`.
struct SpreadConstraint {
  std::string field;
  std::int64_t min_groups = 0;
  std::int64_t max_groups = 0;
};

/// The strategy that `replicaScheduling` selects.
enum class Division { duplicated, static_weight, dynamic_weight, aggregated };

/// An entry of `staticWeightList`.
struct StaticClusterWeight {
  ClusterAffinity clusters;
  std::int64_t weight = 0;
};

struct Placement {
  std::vector<ClusterAffinity> affinities;  ///< In the order in which they are tried. Never empty.
  std::vector<Toleration> tolerations;
  std::vector<SpreadConstraint> spreads;
  Division division = Division::duplicated;
  std::vector<StaticClusterWeight> weights;

  /// Whether any of the affinities matches the cluster.
  [[nodiscard]] bool selects(const Cluster& cluster) const;
  [[nodiscard]] const SpreadConstraint* spread_by(const std::string& field) const;
};

/// How specifically a resource selector matches an object, from least to most. This is Karmada's
/// implicit priority: of two policies with equal priority, the more specific match wins.
enum class SelectorMatch { none, kind, labels, name };

[[nodiscard]] ClusterAffinity read_affinity(const Json& json);
[[nodiscard]] Placement read_placement(const Json& json);

/// The most specific match among the `resourceSelectors` of a propagation or override policy.
[[nodiscard]] SelectorMatch match_of(const Object& policy, const Object& resource_template);

/// Returns PropagationPolicy, or ClusterPropagationPolicy if the policy has no namespace.
[[nodiscard]] const ResourceType& policy_type(const Object& policy);
[[nodiscard]] const char* policy_id_label(const Object& policy);
[[nodiscard]] const char* policy_finalizer(const Object& policy);

}  // namespace core
