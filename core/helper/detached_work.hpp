#pragma once

#include <string>

#include "core/api/names.hpp"
#include "core/api/work.hpp"

// What a detach reads from a Work, and writes on the objects that it leaves.
namespace core {

/// On a Cluster: its detach keeps the workloads, whoever finishes it.
inline constexpr const char* k_keep_annotation = "musterctl.karmada.io/keep-workloads";

/// Whether it carries the impersonator's role or binding, which are credentials and no workload.
[[nodiscard]] inline bool is_impersonators(const Work& work) {
  return !work.manifests.empty() && work.manifests.front().name() == k_impersonator &&
         work.manifests.front().ns().empty();
}

/// On a member's object that the detach of this cluster has kept only because it could not be
/// checked. Its value is the control plane's ID.
[[nodiscard]] inline std::string unchecked_label(const std::string& cluster) {
  return k_unchecked_label_prefix + cluster;
}

/// The same, for the cluster whose execution namespace has the Work.
[[nodiscard]] inline std::string unchecked_label(const Work& work) {
  const std::string& ns = work.object.ns();
  const std::string prefix = k_execution_prefix;
  return unchecked_label(ns.starts_with(prefix) ? ns.substr(prefix.size()) : ns);
}

}  // namespace core
