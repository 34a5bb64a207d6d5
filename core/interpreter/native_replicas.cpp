// GetReplicas, ReviseReplica and GetDependencies for Kubernetes' own kinds.

#include <algorithm>

#include "core/interpreter/kind_interpreter.hpp"
#include "core/interpreter/pod_spec.hpp"

namespace core {
namespace {

using kubeio::at;
using kubeio::integer_at;
using kubeio::items_at;
using kubeio::text_at;

std::int64_t count_replicas(const Object& workload) {
  const Json& spec = at(workload.json(), "spec");
  if (workload.text("kind") == "Job") {
    const auto parallelism = integer_at(spec, "parallelism");
    return std::min(parallelism, integer_at(spec, "completions", parallelism));
  }
  return workload.text("kind") == "Pod" ? 1 : integer_at(spec, "replicas");
}

std::vector<Dependency> workload_dependencies(const Object& workload, const char* path) {
  auto found = pod_dependencies(at(workload.json(), path), workload.ns());
  // The StatefulSet controller creates these claims, one for each Pod, so they are not
  // dependencies.
  for (const Json* claim : items_at(workload.json(), "spec.volumeClaimTemplates")) {
    std::erase_if(found, [&](const Dependency& one) {
      return one.kind == "PersistentVolumeClaim" && one.name == text_at(*claim, "metadata.name");
    });
  }
  return found;
}

std::vector<Dependency> ingress_dependencies(const Object& ingress) {
  std::vector<Dependency> found;
  for (const Json* tls : items_at(ingress.json(), "spec.tls")) {
    if (std::string name = text_at(*tls, "secretName"); !name.empty()) {
      found.push_back({"v1", "Secret", ingress.ns(), std::move(name)});
    }
  }
  return found;
}

}  // namespace

void add_native_replicas(Interpreter& interpreter, const std::string& api_version,
                         const std::string& kind) {
  if (api_version == "networking.k8s.io/v1" && kind == "Ingress") {
    interpreter.dependencies = ingress_dependencies;
  }
  const char* path = pod_spec_path(api_version, kind);
  if (path == nullptr) {
    return;
  }
  interpreter.dependencies = [path](const Object& object) {
    return workload_dependencies(object, path);
  };
  if (kind == "DaemonSet" || kind == "CronJob") {
    return;
  }
  interpreter.replicas = [path](const Object& workload) {
    Json raw_requirements = pod_requirements(at(workload.json(), path));
    return Replicas{count_replicas(workload),
                    raw_requirements.is_null()
                        ? std::nullopt
                        : std::optional(Object(std::move(raw_requirements)))};
  };
  interpreter.revise_replicas = [field = kind == "Job" ? "parallelism" : "replicas"](
                                    Json& manifest, std::int64_t replicas) {
    if (kubeio::has(at(manifest, "spec"), field)) {
      manifest["spec"][field] = replicas;
    }
    return Result<>();
  };
}

}  // namespace core
