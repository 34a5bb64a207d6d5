#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"

// Which of the propagated objects on a member belong to one application, read from their Works.
namespace core::removal {

/// What one object, the holder, is to another that has to stay for as long as the holder does.
enum class Relation {
  uses,     ///< The holder names it, is of its kind, or is in that Namespace.
  fronts,   ///< The holder routes to it or selects it: a Service's Deployment.
  backs,    ///< The reverse of `fronts`: a Deployment's Service.
  may_use,  ///< The holder is a workload of the same policy, and nothing else explains the object.
  relies_on,  ///< Any Pod may rely on it unasked: a DaemonSet, a Role, a cluster-wide object.
};

/// Copies are removed in this order.
enum class Tier { route, front, workload, daemon, configuration, cluster_wide, container };

[[nodiscard]] inline bool is_workload(Tier tier) {
  return tier == Tier::workload || tier == Tier::daemon;
}

struct Holder {
  std::size_t index = 0;  ///< In `References::copies`.
  Relation relation = Relation::uses;
};

struct PropagatedCopy {
  Object work;
  Object manifest;
  Tier tier = Tier::configuration;
  std::vector<Holder> holders;
  std::set<std::string> operated_groups;  ///< The API groups whose operator this workload is.

  [[nodiscard]] bool is_workload() const { return removal::is_workload(tier); }
};

struct References {
  std::vector<PropagatedCopy> copies;  ///< One for each Work that has a manifest, in their order.
  std::map<std::string, std::size_t>
      by_name;  ///< Of the Work, and "NAMESPACE/NAME" of its binding.

  [[nodiscard]] std::optional<std::size_t> find(const std::string& work_name) const;
  [[nodiscard]] std::optional<std::size_t> find_by_binding(const std::string& ns,
                                                           const std::string& name) const;
};

/// Among the Works of one member. A finished Job holds nothing. An object whose dependencies cannot
/// be told, as its script fails, holds what its policy places beside it. Never absent.
[[nodiscard]] Observed<References> read_references(View& view, const Objects& works);

/// The same for a member's Works in one namespace, or with an empty one for all of them. It is
/// worked out once for all decisions.
[[nodiscard]] std::shared_ptr<const Observed<References>> references_on(View& view,
                                                                        const std::string& cluster,
                                                                        const std::string& ns);

}  // namespace core::removal
