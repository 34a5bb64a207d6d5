#include "core/operations/why/explain.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/helper/hints.hpp"
#include "core/membership/preflight.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/resource_names.hpp"

namespace core {
namespace {

std::string why_removed(const Explanation& explanation) {
  const bool is_recorded =
      std::any_of(explanation.history.begin(), explanation.history.end(),
                  [](const EventSummary& summary) { return summary.reason == "WorkDeleted"; });
  return is_recorded ? "its template has been deleted"
                     : "its template has been deleted; no Event says why the copies were deleted, "
                       "since Karmada's own controllers emit none, and Events expire";
}

}  // namespace

Required<ResourceType> resolve_kind(View& view, const std::string& typed) {
  const auto apis = view.discovery(k_control_plane);
  if (apis.is_unknown()) {
    return apis.unknown();
  }
  if (const auto resource = kubeio::find_resource(**apis, typed)) {
    return resource->type;
  }
  const auto& failed = (*apis)->failed;
  return Unknown{{.kind = failed.empty() ? ErrorKind::usage : ErrorKind::failed,
                  .cluster = k_control_plane.cluster,
                  .cause = fmt::format("it serves no kind \"{}\"{}", typed,
                                       failed.empty() ? ""
                                                      : ", unless in " + kubeio::first_few(failed) +
                                                            ", whose discovery fails"),
                  .next = hints::kubectl(k_control_plane.cluster, {"api-resources"})}};
}

Objects list_for_explanation(View& view, const Query& query, ReadMode read_mode,
                             Explanation& explanation) {
  const auto objects = view.list(k_control_plane, query, read_mode);
  if (objects.has_failed()) {
    explanation.gaps.push_back(objects.unknown().error);
    explanation.gaps.back().object = query.type.kind + "s";
  }
  return objects.is_present() ? *objects : Objects();
}

Plan explain_object(View& view, const WhyRequest& request,
                    std::optional<Explanation>& explanation) {
  explanation.reset();
  const auto type = resolve_kind(view, request.kind);
  if (type.is_unknown()) {
    return Plan().require(type.unknown());
  }
  Explanation found{.ref = {*type, type->namespaced ? request.ns : "", request.name},
                    .now = view.server_time(k_control_plane)};
  const auto resource = view.get(k_control_plane, found.ref, ReadMode::once);
  const auto bound = find_binding(view, found.template_ref(), ReadMode::once);
  if (const Unknown* unknown = first_unknown(resource, bound)) {
    return Plan().require(explain_control_plane_failure(*unknown));
  }
  if (resource.is_present()) {
    explain_policies(view, *resource, found);
  }
  explain_clusters(view, *bound, request.eviction_timeout, found);
  const bool has_events = explain_events(view, bound->ref, found);
  if (view.has_pending_reads()) {
    return {};
  }
  if (resource.is_present()) {
    found.state =
        resource->is_terminating() ? Explanation::State::deleting : Explanation::State::present;
  } else if (has_events || bound->object || !found.cluster_results.empty()) {
    found.state = Explanation::State::removed;
    found.remark = why_removed(found);
  } else {
    Plan plan = Plan::failing(
        {.cluster = k_control_plane.cluster,
         .object = describe(found.ref),
         .cause = found.gaps.empty()
                      ? "it does not exist, and no binding, Work or Event refers to it"
                      : "it does not exist, and whether it once did is unknown",
         .next = type->namespaced ? "check the name, and the namespace (-n)" : "check the name"});
    plan.failures.insert(plan.failures.end(), found.gaps.begin(), found.gaps.end());
    return plan;
  }
  explanation = std::move(found);
  return {};
}

}  // namespace core
