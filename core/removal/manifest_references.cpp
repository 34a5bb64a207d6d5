#include "core/removal/manifest_references.hpp"

#include "core/api/kinds.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/interpreter/pod_spec.hpp"
#include "core/removal/volumes.hpp"

namespace core::removal {
namespace {

void select_pods(ManifestReferences& found, const Json& selector) {
  if (const auto read = kubeio::read_selector(selector); read && !selector.is_null()) {
    found.pod_selector = *read;
  }
}

void read_ingress(ManifestReferences& found, const Object& ingress) {
  const Json& spec = at(ingress.json(), "spec");
  found.fronts.push_back({"Service", ingress.ns(), text_at(spec, "defaultBackend.service.name")});
  for (const Json* route_rule : items_at(spec, "rules")) {
    for (const Json* path : items_at(*route_rule, "http.paths")) {
      found.fronts.push_back({"Service", ingress.ns(), text_at(*path, "backend.service.name")});
    }
  }
  found.uses.push_back({"IngressClass", "", text_at(spec, "ingressClassName")});
}

/// Reads a Gateway API route, such as an HTTPRoute.
void read_route(ManifestReferences& found, const Object& route) {
  const auto named = [&](const Json& ref, const char* usual_kind) {
    const std::string& kind = text_at(ref, "kind");
    const std::string& ns = text_at(ref, "namespace");
    return NamedObject{kind.empty() ? usual_kind : kind, ns.empty() ? route.ns() : ns,
                       text_at(ref, "name")};
  };
  for (const Json* parent : items_at(route.json(), "spec.parentRefs")) {
    found.uses.push_back(named(*parent, "Gateway"));
  }
  for (const Json* route_rule : items_at(route.json(), "spec.rules")) {
    for (const Json* backend : items_at(*route_rule, "backendRefs")) {
      found.fronts.push_back(named(*backend, "Service"));
    }
  }
}

void read_role_binding(ManifestReferences& found, const Object& binding) {
  const std::string& role = binding.text("roleRef.kind");
  found.uses.push_back({role, role == "Role" ? binding.ns() : "", binding.text("roleRef.name")});
  for (const Json* subject : items_at(binding.json(), "subjects")) {
    const std::string& ns = text_at(*subject, "namespace");
    found.used_by.push_back(
        {text_at(*subject, "kind"), ns.empty() ? binding.ns() : ns, text_at(*subject, "name")});
  }
}

/// Reads the references of a built-in kind that Karmada's interpreter does not count as
/// dependencies.
void read_built_in(ManifestReferences& found, const Object& manifest) {
  const std::string& kind = manifest.text("kind");
  const Json& spec = at(manifest.json(), "spec");
  if (kind == "Ingress") {
    found.tier = Tier::route;
    read_ingress(found, manifest);
  } else if (kind == "Service") {
    found.tier = Tier::front;
    if (!at(spec, "selector").empty()) {
      select_pods(found, {{"matchLabels", at(spec, "selector")}});
    }
  } else if (kind == "HorizontalPodAutoscaler") {
    found.tier = Tier::front;
    found.fronts.push_back({text_at(spec, "scaleTargetRef.kind"), manifest.ns(),
                            text_at(spec, "scaleTargetRef.name")});
  } else if (kind == "PodDisruptionBudget") {
    found.tier = Tier::front;
    select_pods(found, at(spec, "selector"));
  } else if (kind == "NetworkPolicy") {
    select_pods(found, at(spec, "podSelector"));
  } else if (kind == kinds::k_role_binding.kind || kind == kinds::k_cluster_role_binding.kind) {
    read_role_binding(found, manifest);
  } else if (kind == k_claim_type.kind) {
    found.uses.push_back({k_volume_type.kind, "", text_at(spec, "volumeName")});
    found.uses.push_back({"StorageClass", "", text_at(spec, "storageClassName")});
  } else if (kind == kinds::k_namespace.kind || kind == kinds::k_crd.kind) {
    found.tier = Tier::container;
  } else if (const char* path = pod_spec_path(manifest.text("apiVersion"), kind)) {
    found.tier = kind == "DaemonSet" ? Tier::daemon : Tier::workload;
    const std::string pod(path, std::string_view(path).size() - std::string_view("spec").size());
    found.pod_labels = at(manifest.json(), pod + "metadata.labels");
    found.uses.push_back({"PriorityClass", "", manifest.text(pod + "spec.priorityClassName")});
    found.uses.push_back({"Service", manifest.ns(), text_at(spec, "serviceName")});
  }
}

void add_dependencies(ManifestReferences& found, const std::vector<Dependency>& dependencies) {
  for (const Dependency& one : dependencies) {
    const auto selector = kubeio::read_selector(one.selector ? one.selector->json() : Json());
    if (!one.name.empty()) {
      found.uses.push_back({one.kind, one.ns, one.name});
    } else if (selector) {
      found.uses_selected.emplace_back(one.kind, *selector);
    }
  }
}

}  // namespace

Observed<ManifestReferences> read_manifest_references(View& view, const Object& manifest) {
  const std::string& api_version = manifest.text("apiVersion");
  const std::string& kind = manifest.text("kind");
  const auto interpreter = interpreter_for(view, api_version, kind);
  if (interpreter.is_unknown() && interpreter.unknown().error.reason != k_unsupported) {
    return interpreter.unknown();
  }
  ManifestReferences found{.tier =
                               manifest.ns().empty() ? Tier::cluster_wide : Tier::configuration};
  if (is_built_in(api_version)) {
    read_built_in(found, manifest);
  } else if (api_version.starts_with("gateway.networking.k8s.io/") && kind.ends_with("Route")) {
    found.tier = Tier::route;
    read_route(found, manifest);
  } else {
    // An operator may run Pods for any custom resource.
    found.tier = manifest.ns().empty() ? Tier::cluster_wide : Tier::workload;
    found.pod_labels = at(manifest.json(), "spec.template.metadata.labels");
    found.is_incomplete = true;
  }
  if (interpreter.is_present() && interpreter->dependencies) {
    const auto dependencies = interpreter->dependencies(manifest);
    found.is_incomplete = !dependencies;
    add_dependencies(found, dependencies.value_or(std::vector<Dependency>()));
  }
  return found;
}

}  // namespace core::removal
