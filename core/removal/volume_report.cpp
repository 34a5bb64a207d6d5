#include "core/removal/volume_report.hpp"

#include <algorithm>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/helper/served_type.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {
namespace {

/// A condition's message has a size limit, so no more volumes than this are listed.
constexpr std::size_t k_most_reported = 50;
constexpr Duration k_report_delay = 10s;
constexpr Duration k_late_heartbeat = 2s;

/// Writes a claim as NAMESPACE/NAME, and anything else as KIND/NAME. The two cannot be confused,
/// because a namespace's name has no capital letter.
std::string write_report(const Volumes& volumes) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(volumes.size(), k_most_reported); ++i) {
    const ObjectRef& volume = volumes[i];
    names.push_back((volume.ns.empty() ? volume.type.kind : volume.ns) + "/" + volume.name);
  }
  return kubeio::join(names, " ");
}

Volumes read_report(const std::string& message) {
  Volumes volumes;
  for (const std::string& name : kubeio::split(message, ' ')) {
    const auto slash = name.find('/');
    ObjectRef volume{k_claim_type, name.substr(0, slash), name.substr(slash + 1)};
    for (const ResourceType& type : {k_volume_type, kinds::k_namespace, kinds::k_crd}) {
      if (volume.ns == type.kind) {
        volume = {type, "", volume.name};
      }
    }
    volumes.push_back(std::move(volume));
  }
  return volumes;
}

}  // namespace

std::optional<Condition> volumes_condition(const Object& manifest, const Volumes& volumes,
                                           const Volumes& retained, Time now) {
  const auto usual = volumes_by_kind(manifest);
  const bool retains_unnamed = !retained.empty() && !is_built_in(manifest.text("apiVersion"));
  if (usual && !retains_unnamed &&
      std::all_of(volumes.begin(), volumes.end(), [&](const ObjectRef& volume) {
        return std::find(usual->begin(), usual->end(), volume) != usual->end();
      })) {
    return std::nullopt;
  }
  if (volumes.empty()) {
    return Condition{k_owns_volumes_condition, "False",
                     retained.empty() ? "NoClaims" : "RetainedClaims", write_report(retained), now};
  }
  return Condition{k_owns_volumes_condition, "True", "Claims", write_report(volumes), now};
}

Observed<Volumes> reported_volumes(const Object& work) {
  const auto condition = find_condition(work, k_owns_volumes_condition);
  if (!condition) {
    return Absent();
  }
  if (condition->status == "Unknown") {
    return Unknown{{.cause = condition->message}};
  }
  return condition->status == "True" ? read_report(condition->message) : Volumes();
}

std::optional<Unknown> why_report_is_unconfirmed(View& view, const Cluster& member,
                                                 const Object& work) {
  const auto report = find_condition(work, k_owns_volumes_condition);
  if (!report || report->status != "False") {
    return std::nullopt;
  }
  const auto lease = view.get(k_control_plane, {kinds::k_lease, k_cluster_namespace, member.name},
                              ReadMode::watch);
  if (!lease.is_present()) {
    return lease.is_unknown() ? std::optional(lease.unknown()) : std::nullopt;
  }
  const auto time_at = [&](const char* path) {
    return kubeio::parse_time(lease->text(path)).value_or(Time());
  };
  const Time renewed = time_at("spec.renewTime");
  // The agent renews the Lease four times in each lease duration.
  const Duration interval = seconds_at(lease->json(), "spec.leaseDurationSeconds") / 4;
  if (renewed >= std::max(report->since, time_at("spec.acquireTime")) + k_report_delay &&
      view.server_time(k_control_plane) <= renewed + interval + k_late_heartbeat) {
    return std::nullopt;
  }
  return Unknown{{.cause = "the member's agent has not confirmed yet that the copy owns no claim"}};
}

Volumes reported_retained_claims(const Object& work) {
  const auto condition = find_condition(work, k_owns_volumes_condition);
  return condition && condition->status == "False" ? read_report(condition->message) : Volumes();
}

}  // namespace core::removal
