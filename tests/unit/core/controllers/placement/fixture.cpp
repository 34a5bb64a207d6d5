#include "tests/unit/core/controllers/placement/fixture.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/manager/controllers.hpp"
#include "kubeio/base/text.hpp"

namespace testing {

using namespace core;

namespace {

Object merged(const std::string& base, const std::string& changes) {
  Json json = object(base).json();
  json.merge_patch(object(changes).json());
  return Object(json);
}

}  // namespace

Object cluster_object(const std::string& name, const std::string& changes) {
  return merged("metadata: {name: " + name + R"(}
spec: {syncMode: Push}
status:
  conditions: [{type: Ready, status: "True"}]
  resourceSummary: {allocatable: {pods: "100"}}
  apiEnablements:
  - {groupVersion: apps/v1, resources: [{kind: Deployment}]}
  - {groupVersion: v1, resources: [{kind: ConfigMap}, {kind: PersistentVolumeClaim}]})",
                changes);
}

std::string text_of(const std::vector<TargetCluster>& targets) {
  std::vector<std::string> words;
  words.reserve(targets.size());
  for (const auto& [name, replicas] : targets) {
    words.push_back(replicas == 0 ? name : fmt::format("{}:{}", name, replicas));
  }
  return kubeio::join(words, " ");
}

SchedulingWorld::SchedulingWorld(const std::vector<std::string>& clusters,
                                 const Settings& settings) {
  control_plane().discovery.resources.push_back(
      {{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true}});
  for (const std::string& name : clusters) {
    control_plane().put(kinds::k_cluster, cluster_object(name));
  }
  for (Controller& controller : scheduling_controllers(settings)) {
    driver.start(std::move(controller));
  }
}

void SchedulingWorld::settle() {
  loop.run_for(1s);
  const std::size_t writes = steps.size();
  loop.run_for(1s);
  REQUIRE(steps.size() == writes);
}

void SchedulingWorld::create(const ResourceType& type, const std::string& yaml) {
  const Object body = merged(type.namespaced ? "metadata: {namespace: default}" : "{}", yaml);
  REQUIRE(control_plane().write({.verb = Verb::create, .ref = body.ref(type), .body = body}));
  settle();
}

void SchedulingWorld::patch(const ObjectRef& ref, const std::string& yaml,
                            const std::string& subresource) {
  REQUIRE(control_plane().write(
      {.verb = Verb::patch, .ref = ref, .subresource = subresource, .body = object(yaml)}));
  settle();
}

void SchedulingWorld::remove(const ObjectRef& ref) {
  REQUIRE(control_plane().write({.verb = Verb::remove, .ref = ref}));
  settle();
}

void SchedulingWorld::add_policy(const ResourceType& type, const std::string& spec) {
  const std::string selecting = fmt::format(
      "{{metadata: {{name: main}}, spec: {{resourceSelectors: [{{apiVersion: {}, "
      "kind: {}}}]}}}}",
      type.api_version, type.kind);
  create(kinds::k_policy, kubeio::to_text(merged(selecting, "spec: " + spec).json()));
}

void SchedulingWorld::add_deployment(int replicas, const std::string& pod_spec) {
  create(kinds::k_deployment,
         fmt::format("{{metadata: {{name: web}}, spec: {{replicas: {}, template: {{spec: {}}}}}}}",
                     replicas, pod_spec));
}

void SchedulingWorld::set_ready(const std::string& cluster, bool ready) {
  Json json = control_plane().get({kinds::k_cluster, "", cluster})->json();
  json["status"]["conditions"][0]["status"] = ready ? "True" : "False";
  json["spec"]["taints"] = Json::array();
  for (const char* effect : {"NoSchedule", "NoExecute"}) {
    if (!ready) {
      json["spec"]["taints"].push_back({{"key", "cluster.karmada.io/not-ready"},
                                        {"effect", effect},
                                        {"timeAdded", kubeio::format_time(loop.now())}});
    }
  }
  control_plane().put(kinds::k_cluster, Object(json));
  settle();
}

void SchedulingWorld::put_work(const std::string& name, const std::string& cluster,
                               const std::string& health) {
  const Binding bound = binding(name);
  const TemplateRef& ref = bound.resource;
  const auto& served = control_plane().discovery.resources;
  const auto type = std::find_if(served.begin(), served.end(),
                                 [&](const auto& one) { return one.type.kind == ref.kind; });
  REQUIRE(type != served.end());
  const auto resource = control_plane().get({type->type, ref.ns, ref.name});
  REQUIRE(resource);
  const ObjectRef work = work_ref(cluster, ref.kind, ref.ns, ref.name);
  Json json =
      object(fmt::format(R"(
metadata:
  namespace: {}
  name: {}
  labels: {{{}: '{}'}}
  annotations: {{{}: default, {}: {}}}
status: {{conditions: [{{type: Applied, status: "True"}}], manifestStatuses: [{{health: {}}}]}})",
                         work.ns, work.name, k_binding_id_label, bound.id,
                         k_binding_namespace_annotation, k_binding_name_annotation, name, health))
          .json();
  Json manifest = resource->json();
  if (const TargetCluster* target = bound.destination(cluster);
      target != nullptr && bound.replicas > 0) {
    manifest["spec"]["replicas"] = target->replicas;
  }
  json["spec"]["workload"]["manifests"].push_back(manifest);
  control_plane().put(kinds::k_work, Object(std::move(json)));
}

void SchedulingWorld::report_health(const std::string& name, const StringMap& health) {
  Json json;
  for (const auto& [cluster, value] : health) {
    json["status"]["aggregatedStatus"].push_back(
        {{"clusterName", cluster}, {"applied", true}, {"health", value}});
    put_work(name, cluster, value);
  }
  patch({kinds::k_binding, "default", name}, kubeio::to_text(json), "status");
}

Binding SchedulingWorld::binding(const std::string& name) {
  const auto found = control_plane().get({kinds::k_binding, "default", name});
  REQUIRE(found);
  return read_binding(*found);
}

std::string SchedulingWorld::targets(const std::string& name) {
  return text_of(binding(name).clusters);
}

std::string SchedulingWorld::tasks(const std::string& name) {
  std::vector<std::string> words;
  for (const EvictionTask& task : binding(name).evictions) {
    words.push_back(task.cluster + (task.suppress_deletion.value_or(false) ? "!" : ""));
  }
  return kubeio::join(words, " ");
}

std::string SchedulingWorld::condition(const std::string& type, const std::string& name) {
  return find_condition(binding(name).object, type).value_or(Condition()).reason;
}

bool SchedulingWorld::has_event(const std::string& reason) {
  const auto events = control_plane().list({.type = kinds::k_event});
  return std::any_of(events.begin(), events.end(),
                     [&](const Object& event) { return event.text("reason") == reason; });
}

}  // namespace testing
