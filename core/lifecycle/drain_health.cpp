#include "core/lifecycle/drain_health.hpp"

#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/execution/binding_status.hpp"
#include "core/execution/marks.hpp"
#include "core/execution/work_status.hpp"
#include "core/placement/templates.hpp"

namespace core {
namespace {

using Vital = ReplacementHealth::State;

/// Whether the manifest has the replicas that the binding and the overrides call for.
bool has_its_share(const Sources& sources, const Cluster& cluster, const Object& manifest) {
  const Rule& rule = sources.rule;
  if (!rule.replicas || !rule.revise_replicas) {
    const std::int64_t share = find_target(sources.binding.clusters, cluster.name)->replicas;
    return kubeio::integer_at(manifest.json(), "spec.replicas", share) >= share;
  }
  const auto wanted = draft_work(sources, cluster).and_then([&](const WorkDraft& draft) {
    return rule.replicas(draft.resource);
  });
  const auto has = rule.replicas(manifest);
  return wanted && has && has->count == wanted->count;
}

/// Karmada's report on most kinds does not say which version of the manifest it is about.
bool shows_its_replicas(const Object& manifest, const Json& status) {
  const std::int64_t count = kubeio::integer_at(manifest.json(), "spec.replicas");
  if (manifest.label(k_retain_replicas_label) == "true") {
    return true;
  }
  for (const char* field : {"availableReplicas", "readyReplicas", "replicas"}) {
    if (kubeio::has(status, field)) {
      return kubeio::integer_at(status, field) >= count;
    }
  }
  return true;
}

ReplacementHealth read_work_health(const Work& work) {
  const auto applied = find_condition(work.object, k_applied_condition);
  if (!applied || applied->status != "True") {
    const std::string detail = applied ? ": " + applied->message : "";
    return {Vital::ailing, work.suspended ? "is not applied: dispatching is suspended"
                                          : "is not applied" + detail};
  }
  const auto reports = kubeio::items_at(work.object.json(), "status.manifestStatuses");
  const bool is_healthy =
      !reports.empty() && kubeio::text_at(*reports.front(), "health") == "Healthy" &&
      is_report_current(work.object) &&
      shows_its_replicas(work.manifests.front(), kubeio::at(*reports.front(), "status"));
  return is_healthy ? ReplacementHealth() : ReplacementHealth{Vital::ailing, "is not healthy"};
}

}  // namespace

Observed<ReplacementHealth> replacement_health(View& view, const Binding& binding,
                                               const Cluster& cluster) {
  const TemplateRef& ref = binding.resource;
  if (!cluster.is_ready()) {
    return ReplacementHealth{Vital::ailing, "is on a cluster that is not Ready"};
  }
  const auto seen = view.get(k_hub, work_ref(cluster.name, ref.kind, ref.ns, ref.name), Keep::kind);
  const auto resource = template_of(view, binding);
  const auto overrides = read_overrides(view, ref.ns);
  const auto rule = rule_for(view, ref.api_version, ref.kind);
  // Karmada has a rule for such a kind, so its reports mean something.
  const bool is_unsupported = rule.is_unknown() && rule.unknown().error.reason == k_unsupported;
  if (seen.is_unknown() || resource.is_unknown()) {
    return seen.is_unknown() ? seen.unknown() : resource.unknown();
  }
  if (overrides.is_unknown() || (rule.is_unknown() && !is_unsupported)) {
    return overrides.is_unknown() ? overrides.unknown() : rule.unknown();
  }
  if (resource.is_absent()) {
    return ReplacementHealth{Vital::ailing, "has no template"};
  }
  const ResourceType type = *view.type_of(k_hub, ref.api_version, ref.kind);
  const Rule known = is_unsupported ? Rule() : *rule;
  const Sources sources{binding, type, *resource, known, *overrides};
  std::vector<Placed> placed;
  ReplacementHealth health{Vital::unmade, "has no Work yet"};
  if (seen.is_present() && !seen->is_terminating()) {
    placed.push_back({cluster.name, *seen});
    const Work work = read_work(*seen);
    const bool is_current =
        !work.manifests.empty() &&
        (binding.replicas == 0 || has_its_share(sources, cluster, work.manifests.front()));
    health = is_current ? read_work_health(work)
                        : ReplacementHealth{Vital::unmade, "has yet to be given its replicas"};
  }
  const auto is_opaque = is_unsupported ? false : hides_health(view, sources, placed);
  if (is_opaque.is_unknown()) {
    return is_opaque.unknown();
  }
  health.is_opaque = *is_opaque;
  return health;
}

}  // namespace core
