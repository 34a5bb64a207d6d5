#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/work.hpp"
#include "core/diagnosis/checks.hpp"
#include "core/execution/work_draft.hpp"
#include "core/execution/work_status.hpp"

namespace core {
namespace {

/// The bindings by their IDs, each with the clusters where it wants a Work.
using Wants = std::unordered_map<std::string, std::unordered_set<std::string>>;

Wants wants_of(const std::vector<Binding>& bindings) {
  Wants wants;
  for (const Binding& binding : bindings) {
    auto& clusters = wants[binding.id];
    for (const Target& target : binding.clusters) {
      clusters.insert(target.name);
    }
    for (const Requirer& requirer : binding.required_by) {
      for (const Target& target : requirer.clusters) {
        clusters.insert(target.name);
      }
    }
    for (const EvictionTask& task : binding.evictions) {
      clusters.insert(task.cluster);
    }
  }
  return wants;
}

/// Why nothing wants the Work, or nothing. One that no binding made is its maker's business.
std::string why_orphaned(const Census& census, const std::optional<Wants>& wants,
                         const Object& work, const std::string& cluster) {
  if (census.cluster(cluster) == nullptr) {
    return "there is no Cluster " + cluster;
  }
  const std::string& local = work.label(k_binding_id_label);
  const std::string id = local.empty() ? work.label(k_cluster_binding_id_label) : local;
  if (id.empty() || !wants) {
    return "";
  }
  const auto wanted = wants->find(id);
  if (wanted == wants->end()) {
    return "the binding that made it has gone";
  }
  return wanted->second.contains(cluster) ? "" : "its binding no longer names the cluster";
}

}  // namespace

void check_works(const Census& census, const DoctorOptions& options, Findings& findings) {
  const auto wants = census.bindings ? std::optional(wants_of(*census.bindings)) : std::nullopt;
  for (const Object& work : census.works.value_or(Objects())) {
    const std::string cluster = cluster_of_work(work.ns());
    if (cluster.empty() || work.is_terminating()) {
      continue;
    }
    const ObjectRef ref = work.ref(kinds::k_work);
    const auto applied = find_condition(work, k_applied_condition);
    if (const std::string why = why_orphaned(census, wants, work, cluster); !why.empty()) {
      const bool preserves = kubeio::flag_at(work.json(), "spec.preserveResourcesOnDeletion");
      findings.push_back(
          {symptoms::k_orphan_work, cluster, describe(ref),
           fmt::format("{}; deleting it {} {} {} the member", why, preserves ? "leaves" : "deletes",
                       cargo_of(work), preserves ? "on" : "from"),
           census.cluster(cluster) != nullptr ? options.lines.kubectl("delete", ref)
                                              : options.lines.detach(cluster, SyncMode::push)});
    } else if (applied && applied->status == "False") {
      findings.push_back({symptoms::k_not_applied, cluster, describe(ref),
                          fmt::format("{} is not applied: {}", cargo_of(work), applied->message),
                          options.lines.kubectl("describe", ref)});
    }
  }
}

}  // namespace core
