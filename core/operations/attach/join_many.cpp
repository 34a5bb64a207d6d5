#include "core/operations/attach/join_many.hpp"

#include <algorithm>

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
Plan call_roll(View& view, const Enrolment& enrolment, Duration wait, Roll& roll) {
  const auto id = cluster_id(view, enrolment.member);
  const auto hub_id = cluster_id(view, k_hub);
  const auto attached =
      view.lookup(k_hub, {kinds::k_cluster}, k_clusters_by_member_id, id.is_present() ? *id : "");
  if (hub_id.is_unknown() || attached.is_unknown()) {
    return Plan().require(
        explain_hub_failure(hub_id.is_unknown() ? hub_id.unknown() : attached.unknown()));
  }
  if (id.is_unknown()) {
    return Plan().require(id.unknown());
  }
  const bool has_name = !attached->empty() && !attached->front().is_terminating();
  const std::string& owner =
      roll.names.try_emplace(*id, has_name ? attached->front().name() : enrolment.name)
          .first->second;
  if (*id != *hub_id && owner == enrolment.name) {
    return {.then = join_job(enrolment, view.now(), wait).stages};
  }
  const std::string repeat =
      *id == *hub_id ? "it is the control plane" : "it is the same cluster as " + owner;
  if (!roll.skips_repeats) {
    return Plan::failing({.kind = ErrorKind::refused,
                          .cluster = enrolment.name,
                          .cause = repeat,
                          .next = "check its kubeconfig and context"});
  }
  roll.skipped.insert(enrolment.name);
  return {.notes = {{Note::Kind::warning, enrolment.name, "", "skipped: " + repeat}}};
}

}  // namespace

Job fleet_join_job(const Enrolment& enrolment, Duration wait, Roll& roll) {
  return {enrolment.name,
          {{.title = "Connecting to " + enrolment.name,
            .decide = [=, &roll](View& view) { return call_roll(view, enrolment, wait, roll); },
            .limit = join_patience(wait)}}};
}

}  // namespace core
