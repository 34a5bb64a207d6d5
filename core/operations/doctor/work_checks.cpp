#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/execution/contested_fields.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/orphans.hpp"
#include "core/removal/requested.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

using BindingsById = std::unordered_map<std::string, const Binding*>;

/// Returns why the Work is an orphan, or an empty string. A Work that did not come from a binding
/// is never an orphan: whoever created it is responsible for it.
std::string why_orphaned(const BindingsById& bindings, const Object& work,
                         const std::string& cluster) {
  const std::string& id = binding_id_of(work);
  if (id.empty()) {
    return "";
  }
  const auto binding = bindings.find(id);
  if (binding == bindings.end()) {
    return "its binding no longer exists";
  }
  // The Works of a terminating binding are not orphans, since they are deleted with the binding.
  return !binding->second->object.is_terminating() &&
                 removal::judge_bound_work(*binding->second, cluster).allows()
             ? "its binding no longer names the cluster"
             : "";
}

}  // namespace

std::map<std::string, std::vector<OrphanWork>> find_orphan_works(const Snapshot& snapshot) {
  std::map<std::string, std::vector<OrphanWork>> orphans;
  if (!snapshot.works || !snapshot.bindings) {
    return orphans;
  }
  BindingsById bindings;
  for (const Binding& binding : *snapshot.bindings) {
    bindings[binding.id] = &binding;
  }
  for (const Object& work : *snapshot.works) {
    const std::string cluster = cluster_of_work(work.ns());
    if (work.is_terminating() || snapshot.cluster(cluster) == nullptr) {
      continue;
    }
    if (std::string why = why_orphaned(bindings, work, cluster); !why.empty()) {
      orphans[cluster].push_back({work, std::move(why)});
    }
  }
  return orphans;
}

void check_orphan_works(View& view, const Snapshot& snapshot, Findings& findings) {
  for (const auto& [name, orphans] : snapshot.orphan_works) {
    const Observed<Endpoint> member = snapshot.cluster(name)->mode == SyncMode::pull
                                          ? Observed<Endpoint>(Absent())
                                          : Unknown{{.cause = "the member has not been inspected"}};
    report_orphans(view, snapshot, name, member, {}, findings);
  }
}

void check_works(const Snapshot& snapshot, const DoctorOptions& /*options*/, Findings& findings) {
  for (const Object& work : snapshot.works.value_or(Objects())) {
    const std::string cluster = cluster_of_work(work.ns());
    if (cluster.empty() || work.is_terminating()) {
      continue;
    }
    const ObjectRef ref = work.ref(kinds::k_work);
    const auto applied = find_condition(work, k_applied_condition);
    if (snapshot.cluster(cluster) == nullptr) {
      findings.push_back({checks::k_orphan_work, cluster, describe(ref),
                          fmt::format("there is no Cluster {}; the Work contains {}", cluster,
                                      describe_first_manifest(work)),
                          hints::detach(cluster, SyncMode::push)});
    } else if (const Json& contest = condition_in(work.json()["status"], k_contested_condition);
               contest["observedGeneration"] == Json(work.meta().generation)) {
      findings.push_back({checks::k_field_contested, cluster, describe(ref),
                          text_at(contest, "message"),
                          "take the field out of the template, retain it with a "
                          "ResourceInterpreterCustomization, or stop what changes it"});
    } else if (applied && applied->status == "False") {
      findings.push_back(
          {checks::k_not_applied, cluster, describe(ref),
           fmt::format("{} is not applied: {}", describe_first_manifest(work), applied->message),
           hints::kubectl(k_control_plane.cluster, "describe", ref)});
    }
  }
}

}  // namespace core
