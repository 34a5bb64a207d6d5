#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Creates or updates a Work, like Karmada's CreateOrUpdateWork and the Work mutating webhook
// together.
namespace core {

/// The desired state of a Work. `create_or_update_work` prunes the manifest and adds the labels and
/// annotations that every Work gets.
struct DesiredWork {
  std::string cluster;
  Object resource;  ///< The template, with its replicas and overrides for this cluster.
  Json labels;
  Json annotations;
  std::optional<Object> owner;
  /// Karmada sets these two fields on every Work of a binding, even to false, and on no other Work.
  std::optional<bool> suspended;
  std::optional<bool> preserve;
  /// The value of `k_scripts_annotation` for a new Work. The execution controller maintains the
  /// annotation afterwards.
  std::string scripts;
  std::string binding_name;

  [[nodiscard]] ObjectRef ref() const;
};

/// Returns the step that creates or updates the Work, or nothing if the Work is up to date.
/// `existing` is null if there is no Work yet, and must not be terminating.
[[nodiscard]] std::optional<Step> create_or_update_work(const DesiredWork& desired,
                                                        const Object* existing,
                                                        const std::string& reason);

/// The template without the fields that the control plane's API server filled in and that the
/// member's API server must fill in itself, like Karmada's RemoveIrrelevantFields.
[[nodiscard]] Json pruned(const Object& resource);

/// Matches the changes to a Cluster that affect its Works: its UID, deletion, labels, annotations,
/// spec and readiness. Heartbeats and resource usage do not match.
extern const Predicate k_cluster_config_changed;
/// Reads a Cluster. Only a change that matches `k_cluster_config_changed` triggers another
/// reconcile.
[[nodiscard]] Observed<std::shared_ptr<const Cluster>> watch_cluster(View& view,
                                                                     const std::string& name);
/// Whether Works may be created for the cluster: its execution namespace exists, and neither that
/// namespace nor the Cluster is terminating.
[[nodiscard]] Required<bool> accepts_works(View& view, const Cluster& cluster);

}  // namespace core
