#include "core/works/work_for_binding.hpp"

#include "core/api/well_known_labels.hpp"
#include "core/helper/json_edit.hpp"
#include "core/interpreter/removed_scripts.hpp"

namespace core {
namespace {

Result<> set_replicas(Json& manifest, const WorkInputs& inputs, const std::string& cluster) {
  const Binding& binding = inputs.binding;
  const bool is_workload =
      binding.replicas > 0 || kubeio::has(binding.object.json(), "spec.replicaRequirements");
  if (is_workload && inputs.interpreter.revise_replicas) {
    const auto revised =
        inputs.interpreter.revise_replicas(manifest, binding.destination(cluster)->replicas);
    if (!revised) {
      return revised;
    }
  }
  if (const auto share = inputs.job.completions.find(cluster);
      share != inputs.job.completions.end()) {
    manifest["spec"]["completions"] = share->second;
  }
  return {};
}

}  // namespace

Result<DesiredWork> build_desired_work(const WorkInputs& inputs, const Cluster& cluster) {
  const Binding& binding = inputs.binding;
  Json manifest = inputs.resource.json();
  const auto applied = set_replicas(manifest, inputs, cluster.name).and_then([&] {
    return apply_overrides(manifest, inputs.overrides, cluster);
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
  const std::string& own = at(manifest, "metadata.annotations")[k_conflict_annotation].text();
  const char* by_policy = binding.overwrite ? "overwrite" : "abort";
  annotations[k_conflict_annotation] = own == "overwrite" || own == "abort" ? own : by_policy;

  object_at(manifest, "metadata.labels")[binding.id_label()] = binding.id;
  Json& manifest_annotations = object_at(manifest, "metadata.annotations");
  manifest_annotations.update(annotations);
  if (const auto generation = integer_at(manifest, "metadata.generation"); generation > 0) {
    manifest_annotations[k_template_generation_annotation] = std::to_string(generation);
  }
  for (const auto& [key, value] : *applied) {
    annotations[key] = value;
  }
  Json labels;
  labels[binding.id_label()] = binding.id;
  return DesiredWork{.cluster = cluster.name,
                     .resource = Object(std::move(manifest)),
                     .labels = std::move(labels),
                     .annotations = std::move(annotations),
                     .suspended = binding.is_dispatch_suspended(cluster.name),
                     .preserve = binding.preserve,
                     .scripts = scripts_for_work(inputs.interpreter, binding.object),
                     .binding_name = binding.object.name()};
}

}  // namespace core
