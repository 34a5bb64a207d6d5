#include "core/interpreter/interpreter.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <tuple>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/find_binding.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The kinds for which Karmada has a built-in interpreter and musterctl has none. They are listed
/// here because they are compiled into Karmada, and no API object shows them.
constexpr auto k_unsupported_kinds = std::to_array<std::string_view>({
    "apps.kruise.io/v1alpha1 AdvancedCronJob",
    "apps.kruise.io/v1alpha1 BroadcastJob",
    "apps.kruise.io/v1alpha1 CloneSet",
    "apps.kruise.io/v1alpha1 DaemonSet",
    "apps.kruise.io/v1alpha1 SidecarSet",
    "apps.kruise.io/v1alpha1 UnitedDeployment",
    "apps.kruise.io/v1beta1 StatefulSet",
    "argoproj.io/v1alpha1 Workflow",
    "batch.volcano.sh/v1alpha1 Job",
    "helm.toolkit.fluxcd.io/v2beta1 HelmRelease",
    "kubeflow.org/v1 Notebook",
    "kubeflow.org/v1 PyTorchJob",
    "kubeflow.org/v1 TFJob",
    "kubeflow.org/v2beta1 MPIJob",
    "kustomize.toolkit.fluxcd.io/v1 Kustomization",
    "kyverno.io/v1 ClusterPolicy",
    "kyverno.io/v1 Policy",
    "multicluster.x-k8s.io/v1alpha1 ServiceImport",
    "ray.io/v1 RayCluster",
    "ray.io/v1 RayJob",
    "ray.io/v1 RayService",
    "source.toolkit.fluxcd.io/v1 GitRepository",
    "source.toolkit.fluxcd.io/v1beta2 Bucket",
    "source.toolkit.fluxcd.io/v1beta2 HelmChart",
    "source.toolkit.fluxcd.io/v1beta2 HelmRepository",
    "source.toolkit.fluxcd.io/v1beta2 OCIRepository",
    "sparkoperator.k8s.io/v1beta2 SparkApplication",
});

const Index k_by_target{"customizations by target", [](const Object& customization) {
                          return std::vector{customization.text("spec.target.apiVersion") + " " +
                                             customization.text("spec.target.kind")};
                        }};

bool calls_webhook(const Object& configuration, const std::string& api_version,
                   const std::string& kind) {
  const std::string group = ResourceType{api_version}.group();
  const std::string version = api_version.substr(api_version.find('/') + 1);
  for (const Json* webhook : items_at(configuration.json(), "webhooks")) {
    for (const Json* webhook_rule : items_at(*webhook, "rules")) {
      const auto covers = [&](const char* field, const std::string& value) {
        const auto listed = kubeio::texts_at(*webhook_rule, field);
        return kubeio::contains(listed, "*") || kubeio::contains(listed, value);
      };
      if (covers("apiGroups", group) && covers("apiVersions", version) && covers("kinds", kind)) {
        return true;
      }
    }
  }
  return false;
}

Unknown unsupported(std::string cause, std::string next) {
  return {{.cause = std::move(cause), .next = std::move(next), .reason = k_unsupported}};
}

Unknown failure(const Object& resource_template, Error error) {
  error.object = describe(resource_template.ref({.kind = resource_template.text("kind")}));
  return {std::move(error)};
}

/// The interpreter for a template, in which the removed scripts that its binding has recorded fail.
Required<Interpreter> interpreter_of(View& view, const Object& object) {
  auto interpreter = interpreter_for(view, object.text("apiVersion"), object.text("kind"));
  if (interpreter.is_unknown()) {
    return interpreter;
  }
  const auto found = find_binding(view, template_ref(object), ReadMode::watch_all);
  if (found.is_unknown()) {
    return found.unknown();
  }
  const auto& binding = found->object;
  const bool is_bound = binding && binding->text("spec.resource.uid") == object.uid();
  return is_bound ? with_removed_scripts(*interpreter, *binding) : interpreter;
}

/// The part of an interpreter that all reconciles can share. The scripts are added separately,
/// because they run through each reconcile's own view.
struct SharedInterpreter {
  Interpreter built_in;
  Objects customizations;
};

/// `target` is an API version and a kind, separated by a space.
Required<SharedInterpreter> compose_interpreter(View& view, const std::string& target) {
  const std::string api_version = target.substr(0, target.find(' '));
  const std::string kind = target.substr(api_version.size() + 1);
  const auto customizations =
      view.lookup(k_control_plane, {kinds::k_customization}, k_by_target, target);
  const auto webhooks =
      view.list(k_control_plane, {kinds::k_interpreter_webhook}, ReadMode::watch_all);
  if (const Unknown* unknown = first_unknown(customizations, webhooks)) {
    return *unknown;
  }
  for (const Object& configuration : *webhooks) {
    if (calls_webhook(configuration, api_version, kind)) {
      return unsupported(fmt::format("{} ({}) is interpreted by the webhook {}, which musterctl "
                                     "does not call",
                                     kind, api_version, configuration.name()),
                         "replace the webhook with a ResourceInterpreterCustomization");
    }
  }
  if (customizations->empty() &&
      std::count(k_unsupported_kinds.begin(), k_unsupported_kinds.end(), target) > 0) {
    return unsupported(
        fmt::format("musterctl has no built-in interpreter for {} ({})", kind, api_version),
        "create a ResourceInterpreterCustomization for this kind");
  }
  return SharedInterpreter{built_in_interpreter(api_version, kind), *customizations};
}

}  // namespace

Interpreter built_in_interpreter(const std::string& api_version, const std::string& kind) {
  const bool is_flink = api_version == "flink.apache.org/v1beta1" && kind == "FlinkDeployment";
  return is_flink ? flink_interpreter() : native_interpreter(api_version, kind);
}

Required<Interpreter> interpreter_for(View& view, const std::string& api_version,
                                      const std::string& kind) {
  const auto shared = view.derived<compose_interpreter>(api_version + ' ' + kind);
  if (shared->is_unknown()) {
    return shared->unknown();
  }
  Interpreter interpreter = (*shared)->built_in;
  add_scripts(interpreter, (*shared)->customizations, script_runner(view));
  return interpreter;
}

Required<bool> lacks_interpreter(View& view, const std::string& api_version,
                                 const std::string& kind) {
  const auto interpreter = interpreter_for(view, api_version, kind);
  if (interpreter.is_unknown() && interpreter.unknown().error.reason != k_unsupported) {
    return interpreter.unknown();
  }
  return interpreter.is_unknown();
}

Observed<Replicas> replicas_of(View& view, const Object& resource_template) {
  const auto interpreter = interpreter_of(view, resource_template);
  if (interpreter.is_unknown()) {
    return interpreter.unknown();
  }
  if (interpreter->has_removed_script(scripts::k_revise_replica)) {
    return Unknown{
        {.cause = describe_removed_scripts(interpreter->removed_scripts), .reason = k_unsupported}};
  }
  if (!interpreter->replicas) {
    return Absent();
  }
  const auto replicas = interpreter->replicas(resource_template);
  return replicas ? Observed<Replicas>(*replicas) : failure(resource_template, replicas.error());
}

bool comes_before(const Dependency& a, const Dependency& b) {
  const auto key = [](const Dependency& one) {
    return std::tuple(one.api_version, one.kind, one.ns, one.name,
                      one.selector ? kubeio::to_text(one.selector->json()) : "");
  };
  return key(a) < key(b);
}

std::vector<Dependency> sorted_dependencies(std::vector<Dependency> dependencies) {
  std::sort(dependencies.begin(), dependencies.end(), comes_before);
  const auto same = [](const Dependency& a, const Dependency& b) { return !comes_before(a, b); };
  dependencies.erase(std::unique(dependencies.begin(), dependencies.end(), same),
                     dependencies.end());
  return dependencies;
}

Observed<std::vector<Dependency>> dependencies_of(View& view, const Object& resource_template) {
  const auto interpreter = interpreter_of(view, resource_template);
  if (interpreter.is_unknown()) {
    return interpreter.unknown();
  }
  if (!interpreter->dependencies) {
    return std::vector<Dependency>();
  }
  auto found = interpreter->dependencies(resource_template);
  if (!found) {
    return failure(resource_template, found.error());
  }
  return sorted_dependencies(std::move(*found));
}

}  // namespace core
