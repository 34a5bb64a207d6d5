#pragma once

#include <string>

#include "core/api/names.hpp"
#include "core/api/work.hpp"

// The annotations and labels that a detach (`unjoin` or `unregister`) shares with the controllers
// and with core/removal.
namespace core {

/// A Cluster annotation which says that the detach must keep the workloads on the member. It binds
/// whichever command or controller finishes the detach.
inline constexpr const char* k_keep_annotation = "musterctl.karmada.io/keep-workloads";

/// Whether the Work propagates the karmada-impersonator ClusterRole or ClusterRoleBinding. Those
/// objects count as credentials, not as workloads.
[[nodiscard]] inline bool is_impersonator_work(const Work& work) {
  return !work.manifests.empty() && work.manifests.front().name() == k_impersonator &&
         work.manifests.front().ns().empty();
}

/// The key of the label on a member object that the detach of this cluster kept only because the
/// object could not be checked. The label's value is the control plane's ID.
[[nodiscard]] inline std::string unchecked_label(const std::string& cluster) {
  return k_unchecked_label_prefix + cluster;
}

/// The same label key, for the cluster whose execution namespace contains the Work.
[[nodiscard]] inline std::string unchecked_label(const Work& work) {
  return unchecked_label(cluster_of_work(work.object.ns()));
}

}  // namespace core
