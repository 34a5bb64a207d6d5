#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"

// The graph of references among the objects propagated to one member, read from their Works. It
// tells which objects form one application, and in which order they may be removed.
namespace core::removal {

/// Why one object (the holder) needs another. The other object has to stay on the member for as
/// long as the holder does.
enum class Relation {
  uses,    ///< The holder names the object, or the object is its CRD, operator or Namespace.
  fronts,  ///< The holder routes to the object or selects it, as a Service does a Deployment.
  backs,   ///< The reverse of `fronts`: the holder is the Deployment behind a Service.
  /// The holder is a workload of the same policy, and either nothing refers to the object or the
  /// holder's dependencies are not known.
  may_use,
  /// Any Pod may rely on the object without naming it: a DaemonSet, a Role, or a cluster-scoped
  /// object.
  relies_on,
};

/// Copies are removed in this order. `Tier::route` is an Ingress or a Gateway API route.
/// `Tier::front` is a Service, a HorizontalPodAutoscaler or a PodDisruptionBudget. `Tier::daemon`
/// is a DaemonSet or an operator. `Tier::container` is a Namespace or a CRD.
enum class Tier { route, front, workload, daemon, configuration, cluster_wide, container };

[[nodiscard]] inline bool is_workload(Tier tier) {
  return tier == Tier::workload || tier == Tier::daemon;
}

/// Whether objects of the kind route to a workload or select it.
[[nodiscard]] inline bool is_frontend_kind(const std::string& kind) {
  return kind == "Service" || kind == "Ingress" || kind == "PodDisruptionBudget" ||
         kind == "HorizontalPodAutoscaler";
}

/// A copy that needs another copy to stay on the member.
struct Holder {
  std::size_t index = 0;  ///< The holder's position in `References::copies`.
  Relation relation = Relation::uses;
};

struct PropagatedCopy {
  Object work;
  Object manifest;
  Tier tier = Tier::configuration;
  std::vector<Holder> holders;  ///< The copies that need this one.
  /// The API groups for which this workload is the operator.
  std::set<std::string> operated_groups;

  [[nodiscard]] bool is_workload() const { return removal::is_workload(tier); }
};

struct References {
  std::vector<PropagatedCopy> copies;  ///< One for each Work that has a manifest, in their order.
  /// Positions in `copies`, by the Work's name and also by its binding's "NAMESPACE/NAME".
  std::map<std::string, std::size_t> by_name;

  [[nodiscard]] std::optional<std::size_t> find(const std::string& work_name) const;
  [[nodiscard]] std::optional<std::size_t> find_by_binding(const std::string& ns,
                                                           const std::string& name) const;
};

/// Builds the graph for Works of one member. A finished Job needs no other object. A workload whose
/// dependencies are not known, for example because its script fails, is assumed to need the
/// configuration that its policy propagates to the same namespace.
[[nodiscard]] Required<References> read_references(View& view, const Objects& works);

/// The graph for a member's Works in one namespace, or in all namespaces if `ns` is empty. The
/// result is memoised and shared by all reconciles.
[[nodiscard]] std::shared_ptr<const Required<References>> references_on(View& view,
                                                                        const std::string& cluster,
                                                                        const std::string& ns);

}  // namespace core::removal
