#include "core/operations/why/explain.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/template_binding.hpp"
#include "core/membership/preflight.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Expands the short name of a built-in kind. `kubeio::Discovery` does not keep short names.
std::string without_short_name(const std::string& word) {
  static const StringMap k_kinds{{"cj", "cronjob"},
                                 {"cm", "configmap"},
                                 {"crd", "customresourcedefinition"},
                                 {"deploy", "deployment"},
                                 {"ds", "daemonset"},
                                 {"hpa", "horizontalpodautoscaler"},
                                 {"ing", "ingress"},
                                 {"netpol", "networkpolicy"},
                                 {"ns", "namespace"},
                                 {"pdb", "poddisruptionbudget"},
                                 {"po", "pod"},
                                 {"pv", "persistentvolume"},
                                 {"pvc", "persistentvolumeclaim"},
                                 {"quota", "resourcequota"},
                                 {"rs", "replicaset"},
                                 {"sa", "serviceaccount"},
                                 {"sts", "statefulset"},
                                 {"svc", "service"}};
  const auto found = k_kinds.find(word);
  return found == k_kinds.end() ? word : found->second;
}

std::string why_removed(const Trail& trail) {
  const bool is_recorded =
      std::any_of(trail.history.begin(), trail.history.end(),
                  [](const TrailRecord& record) { return record.reason == "WorkDeleted"; });
  return is_recorded ? "its template has been deleted"
                     : "its template has been deleted; no Event says why the copies were deleted, "
                       "since Karmada's own controllers emit none, and Events expire";
}

}  // namespace

Observed<ResourceType> type_named(View& view, const std::string& typed) {
  const auto apis = view.discovery(k_hub);
  if (apis.is_unknown()) {
    return apis.unknown();
  }
  const std::string text = kubeio::lower_case(typed);
  const auto dot = text.find('.');
  const std::string word = without_short_name(text.substr(0, dot));
  const std::string rest = dot == std::string::npos ? "" : text.substr(dot + 1);
  for (const kubeio::ApiResource& resource : (*apis)->resources) {
    const ResourceType& type = resource.type;
    const std::string version = type.api_version.substr(type.api_version.find('/') + 1);
    if ((word == type.plural || word == kubeio::lower_case(type.kind)) &&
        (rest == version + "." + type.group() ||
         (resource.preferred && (rest.empty() || rest == type.group())))) {
      return type;
    }
  }
  const auto& failed = (*apis)->failed;
  return Unknown{{.kind = failed.empty() ? ErrorKind::usage : ErrorKind::failed,
                  .cluster = k_hub.cluster,
                  .cause = fmt::format("it serves no kind \"{}\"{}", typed,
                                       failed.empty() ? ""
                                                      : ", unless in " + kubeio::first_few(failed) +
                                                            ", whose discovery fails"),
                  .next = hints::kubectl(k_hub.cluster, {"api-resources"})}};
}

Objects trail_list(View& view, const Query& query, Keep keep, Trail& trail) {
  const auto objects = view.list(k_hub, query, keep);
  if (objects.has_failed()) {
    trail.gaps.push_back(objects.unknown().error);
    trail.gaps.back().object = query.type.kind + "s";
  }
  return objects.is_present() ? *objects : Objects();
}

Plan follow_trail(View& view, const TrailRequest& request, std::optional<Trail>& trail) {
  trail.reset();
  const auto type = type_named(view, request.kind);
  if (type.is_unknown()) {
    return Plan().require(type.unknown());
  }
  Trail found{.ref = {*type, type->namespaced ? request.ns : "", request.name},
              .now = view.server_time(k_hub)};
  const auto resource = view.get(k_hub, found.ref, Keep::once);
  const auto bound = find_binding(view, found.template_ref(), Keep::once);
  if (resource.is_unknown() || bound.is_unknown()) {
    return Plan().require(
        explain_hub_failure(resource.is_unknown() ? resource.unknown() : bound.unknown()));
  }
  if (resource.is_present()) {
    trail_policies(view, *resource, found);
  }
  trail_stops(view, *bound, request.eviction_timeout, found);
  const bool is_remembered = trail_history(view, bound->ref, found);
  if (view.has_unanswered()) {
    return {};
  }
  if (resource.is_present()) {
    found.state = resource->is_terminating() ? "deleting" : "present";
  } else if (is_remembered || bound->object || !found.stops.empty()) {
    found.state = "removed";
    found.remark = why_removed(found);
  } else {
    Plan plan = Plan::failing(
        {.cluster = k_hub.cluster,
         .object = describe(found.ref),
         .cause = found.gaps.empty()
                      ? "it does not exist, and no binding, Work or Event refers to it"
                      : "it does not exist, and whether it once did is unknown",
         .next = type->namespaced ? "check the name, and the namespace (-n)" : "check the name"});
    plan.failures.insert(plan.failures.end(), found.gaps.begin(), found.gaps.end());
    return plan;
  }
  trail = std::move(found);
  return {};
}

}  // namespace core
