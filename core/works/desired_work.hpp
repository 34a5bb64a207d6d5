#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// A Work as it should be, before the marks and the pruning that every Work gets.
struct WorkDraft {
  std::string cluster;
  Object resource;  ///< The template, with its replicas and overrides for this cluster.
  Json labels;
  Json annotations;
  std::optional<Object> owner;
  /// Karmada sets these on a binding's Works, even if false, and on no others.
  std::optional<bool> suspended;
  std::optional<bool> preserve;
  /// The first value of `k_scripts_annotation`. Whoever carries out the Work keeps it from then on.
  std::string scripts;
  std::string binding_name;

  [[nodiscard]] ObjectRef ref() const;
};

/// The write that makes the Work so, or nothing if it is so. `existing` must not be terminating.
[[nodiscard]] std::optional<Step> write_work(const WorkDraft& draft, const Object* existing,
                                             const std::string& reason);

/// The template without what the control plane's API server has decided.
[[nodiscard]] Json pruned(const Object& resource);

/// The cluster that a Work is for, or nothing outside an execution namespace.
[[nodiscard]] std::string cluster_of_work(const std::string& ns);

/// Changes to a Cluster that bear on its Works. Its heartbeats and its load do not.
extern const Facet k_cluster_setup;
/// A Cluster, for a decision that is made again only when it changes in `k_cluster_setup`.
[[nodiscard]] Observed<std::shared_ptr<const Cluster>> watch_cluster(View& view,
                                                                     const std::string& name);
/// Whether Works may be made for it: neither it nor its execution namespace is going or gone.
[[nodiscard]] Observed<bool> takes_works(View& view, const Cluster& cluster);

}  // namespace core
