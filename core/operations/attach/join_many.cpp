#include "core/operations/attach/join_many.hpp"

#include "core/api/kinds.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/join.hpp"

namespace core {
namespace {

const Index k_clusters_by_member_id{"clusters by member ID", [](const Object& cluster) {
                                      return std::vector{member_id_of(cluster)};
                                    }};

/// Goes on to the join, unless the member is the control plane or is already known by another name.
Plan join_unless_duplicate(View& view, const ClusterRegisterOptions& options,
                           SeenClusterIds& seen_ids, const AttachJob& attach) {
  const auto id = cluster_id(view, options.member);
  const auto control_plane_id = cluster_id(view, k_control_plane);
  const auto attached = view.lookup(k_control_plane, {kinds::k_cluster}, k_clusters_by_member_id,
                                    id.is_present() ? *id : "");
  if (const Unknown* unknown = first_unknown(control_plane_id, attached)) {
    return Plan().require(explain_control_plane_failure(*unknown));
  }
  if (id.is_unknown()) {
    return Plan().require(id.unknown());
  }
  const bool has_name = !attached->empty() && !attached->front().is_terminating();
  const std::string& owner =
      seen_ids.names.try_emplace(*id, has_name ? attached->front().name() : options.name)
          .first->second;
  if (*id != *control_plane_id && owner == options.name) {
    const auto job = attach(view.now());
    return job ? Plan{.next_phases = job->phases} : Plan::failing(job.error());
  }
  const std::string duplicate =
      *id == *control_plane_id ? "it is the control plane" : "it is the same cluster as " + owner;
  if (!seen_ids.skips_duplicates) {
    return Plan::failing({.kind = ErrorKind::refused,
                          .cluster = options.name,
                          .cause = duplicate,
                          .next = "check its kubeconfig and context"});
  }
  seen_ids.skipped.insert(options.name);
  return {.notes = {{Note::Kind::warning, options.name, "", "skipped: " + duplicate}}};
}

}  // namespace

Job fleet_join_job(const ClusterRegisterOptions& options, Duration wait, SeenClusterIds& seen_ids,
                   const AttachJob& attach) {
  const auto reconcile = [=, &seen_ids](View& view) {
    return join_unless_duplicate(view, options, seen_ids, attach);
  };
  return {options.name,
          {{.title = "Connecting to " + options.name,
            .reconcile = reconcile,
            .limit = join_phase_timeout(wait)}}};
}

}  // namespace core
