#include "core/works/work_for_binding.hpp"

#include "core/api/well_known_labels.hpp"
#include "core/helper/json_edit.hpp"
#include "core/interpreter/removed_scripts.hpp"

namespace core {
namespace {

using kubeio::integer_at;

Result<> set_replicas(Json& manifest, const Sources& sources, const std::string& cluster) {
  const Binding& binding = sources.binding;
  const bool is_workload =
      binding.replicas > 0 || kubeio::has(binding.object.json(), "spec.replicaRequirements");
  if (is_workload && sources.rule.revise_replicas) {
    const auto revised =
        sources.rule.revise_replicas(manifest, binding.destination(cluster)->replicas);
    if (!revised) {
      return revised;
    }
  }
  if (const auto share = sources.job.completions.find(cluster);
      share != sources.job.completions.end()) {
    manifest["spec"]["completions"] = share->second;
  }
  return {};
}

}  // namespace

Result<WorkDraft> draft_work(const Sources& sources, const Cluster& cluster) {
  const Binding& binding = sources.binding;
  Json manifest = sources.resource.json();
  const auto applied = set_replicas(manifest, sources, cluster.name).and_then([&] {
    return apply_overrides(manifest, sources.overrides, cluster);
  });
  if (!applied) {
    return fail(applied.error());
  }
  Json annotations;
  if (binding.object.ns().empty()) {
    annotations[k_cluster_binding_name_annotation] = binding.object.name();
  } else {
    annotations[k_binding_namespace_annotation] = binding.object.ns();
    annotations[k_binding_name_annotation] = binding.object.name();
  }
  const std::string& own =
      kubeio::at(manifest, "metadata.annotations")[k_conflict_annotation].text();
  const char* by_policy = binding.overwrite ? "overwrite" : "abort";
  annotations[k_conflict_annotation] = own == "overwrite" || own == "abort" ? own : by_policy;

  object_at(manifest, "metadata.labels")[binding.id_label()] = binding.id;
  Json& marks = object_at(manifest, "metadata.annotations");
  marks.update(annotations);
  if (const auto generation = integer_at(manifest, "metadata.generation"); generation > 0) {
    marks[k_template_generation_annotation] = std::to_string(generation);
  }
  for (const auto& [key, value] : *applied) {
    annotations[key] = value;
  }
  Json labels;
  labels[binding.id_label()] = binding.id;
  return WorkDraft{.cluster = cluster.name,
                   .resource = Object(std::move(manifest)),
                   .labels = std::move(labels),
                   .annotations = std::move(annotations),
                   .suspended = binding.is_dispatch_suspended(cluster.name),
                   .preserve = binding.preserve,
                   .scripts = scripts_for_work(sources.rule, binding.object),
                   .binding_name = binding.object.name()};
}

}  // namespace core
