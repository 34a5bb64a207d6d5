// Decides whether a cluster may run a workload. Karmada's counterparts are its filter plugins.

#include <algorithm>

#include <fmt/core.h>

#include "core/scheduler/scheduler.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool is_partly_discovered(const Cluster& cluster) {
  const auto complete = find_condition(cluster.object, "CompleteAPIEnablements");
  return complete && complete->status != "True";
}

bool lacks_field(const Cluster& cluster, const std::string& field) {
  return (field == "provider" && cluster.provider.empty()) ||
         (field == "region" && cluster.region.empty()) ||
         (field == "zone" && cluster.zones.empty());
}

/// The filters that apply only to a cluster that is not a target yet. They keep a workload off a
/// cluster, but never move one away.
std::optional<std::string> filter_new_target(const ScheduleRequest& request, const Cluster& cluster,
                                             const Guards& guards, Assume assume) {
  const bool assumes_healthy = assume == Assume::health;
  const auto& tolerations = request.placement.tolerations;
  for (const Taint& taint : cluster.taints) {
    const bool from_health =
        taint.key == k_not_ready_taint || taint.key == k_unreachable_taint || !cluster.is_ready();
    const bool is_ignored = taint.effect == "PreferNoSchedule" || (assumes_healthy && from_health);
    const auto tolerates = [&](const Toleration& one) { return one.tolerates(taint); };
    if (!is_ignored && std::none_of(tolerations.begin(), tolerations.end(), tolerates)) {
      return fmt::format("has the taint {}:{}", taint.key, taint.effect);
    }
  }
  if (guards.needs_destination && request.is_workload() && !cluster.is_ready() &&
      !assumes_healthy) {
    return "is not ready";
  }
  const bool is_assumed_to_serve = assumes_healthy && is_partly_discovered(cluster);
  if (!is_assumed_to_serve && !lists_api(cluster, request.resource)) {
    return fmt::format("does not serve {} {}", request.resource.api_version, request.resource.kind);
  }
  return std::nullopt;
}

}  // namespace

bool lists_api(const Cluster& cluster, const TemplateRef& resource) {
  for (const Json* group : items_at(cluster.object.json(), "status.apiEnablements")) {
    if (text_at(*group, "groupVersion") == resource.api_version) {
      const auto kinds = items_at(*group, "resources");
      return std::any_of(kinds.begin(), kinds.end(),
                         [&](const Json* kind) { return text_at(*kind, "kind") == resource.kind; });
    }
  }
  return false;
}

std::optional<std::string> filter_cluster(const ScheduleRequest& request,
                                          const ClusterAffinity& affinity, const Cluster& cluster,
                                          const Guards& guards, Assume assume) {
  if (cluster.object.is_terminating()) {
    return "is being deleted";
  }
  if (!affinity.matches(cluster)) {
    return "does not match the affinity";
  }
  for (const SpreadConstraint& spread : request.placement.spreads) {
    if (lacks_field(cluster, spread.field)) {
      return "has no " + spread.field;
    }
  }
  if (kubeio::contains(request.excluded_clusters, cluster.name)) {
    return "is the cluster that the object is leaving";
  }
  if (find_target(request.current, cluster.name) != nullptr) {
    return std::nullopt;
  }
  return filter_new_target(request, cluster, guards, assume);
}

}  // namespace core
