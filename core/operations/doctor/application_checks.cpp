#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/removal/references.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using Members = std::set<std::string>;

/// The fleet's Works, grouped by template. A template's Works have the same name in every execution
/// namespace, so `samples` holds only one Work of each name.
struct FleetWorks {
  Objects samples;
  std::map<std::string, Members> members;  ///< The members that have a Work of each name.
};

FleetWorks group_works(const Objects& works) {
  FleetWorks grouped;
  for (const Object& work : works) {
    const std::string cluster = cluster_of_work(work.ns());
    if (cluster.empty() || work.is_terminating() || !binding_named_by(work)) {
      continue;
    }
    Members& members = grouped.members[work.name()];
    if (members.empty()) {
      grouped.samples.push_back(work);
    }
    members.insert(cluster);
  }
  return grouped;
}

/// Returns the members that have `holder` but lack `other`, which `holder` needs, unless that may
/// be intended. For example, a Service may be on more members than its divided workload, and a
/// member may have a Secret of its own.
Members members_lacking(const FleetWorks& works, const removal::PropagatedCopy& holder,
                        const removal::PropagatedCopy& other, removal::Relation relation) {
  const Members& here = works.members.at(holder.work.name());
  const Members& there = works.members.at(other.work.name());
  Members lacking;
  std::set_difference(here.begin(), here.end(), there.begin(), there.end(),
                      std::inserter(lacking, lacking.end()));
  const bool shares_policy = claiming_policy(holder.manifest) &&
                             claiming_policy(holder.manifest) == claiming_policy(other.manifest);
  const bool is_apart = lacking.size() == here.size();
  switch (relation) {
    case removal::Relation::backs:
      return shares_policy || is_apart ? lacking : Members();
    case removal::Relation::uses:
      // A Namespace is never missing, since Karmada propagates it to every member without a policy.
      return shares_policy && other.tier != removal::Tier::container ? lacking : Members();
    default:
      return {};
  }
}

}  // namespace

void check_applications(View& view, const Objects& all_works, const DoctorOptions& options,
                        Findings& findings) {
  const FleetWorks works = group_works(all_works);
  const auto references = removal::read_references(view, works.samples);
  if (references.is_unknown()) {
    findings.push_back(unknown_finding(k_control_plane.cluster, "its applications",
                                       references.unknown().error, hints::musterctl({"doctor"})));
    return;
  }
  // The missing objects, by the index of the object that needs them and the member that lacks them.
  std::map<std::pair<std::size_t, std::string>, std::vector<const removal::PropagatedCopy*>> splits;
  for (const removal::PropagatedCopy& copy : references->copies) {
    for (const removal::Holder& holder : copy.holders) {
      for (const std::string& member :
           members_lacking(works, references->copies[holder.index], copy, holder.relation)) {
        auto& missing = splits[{holder.index, member}];
        if (missing.empty() || missing.back() != &copy) {
          missing.push_back(&copy);
        }
      }
    }
  }
  for (const auto& [where, missing] : splits) {
    if (!options.covers(where.second)) {
      continue;
    }
    std::vector<std::string> names;
    for (const removal::PropagatedCopy* copy : missing) {
      const Members& members = works.members.at(copy->work.name());
      names.push_back(fmt::format("{} (on {})", describe_manifest(copy->manifest),
                                  kubeio::first_few({members.begin(), members.end()})));
    }
    findings.push_back({checks::k_split_application, where.second,
                        describe_manifest(references->copies[where.first].manifest),
                        "the application is split: this member lacks " + kubeio::first_few(names),
                        hints::why(template_ref(missing.front()->manifest))});
  }
}

}  // namespace core
