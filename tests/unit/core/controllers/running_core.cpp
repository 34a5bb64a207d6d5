#include "tests/unit/core/controllers/running_core.hpp"

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/manager/controllers.hpp"
#include "core/removal/volumes.hpp"

namespace testing {

using namespace core;

RunningCore::RunningCore() {
  for (const std::string name : {"hub", "m1", "m2", "m3"}) {
    for (const ResourceType& type : {k_octopus, k_job_type, removal::k_claim_type}) {
      server(name).discovery.resources.push_back({type, {"get", "list", "watch"}, true});
    }
  }
  for (const std::string name : {"m1", "m2", "m3"}) {
    const std::string connection_fields =
        name == "m2" ? "syncMode: Pull"
                     : "syncMode: Push, secretRef: {namespace: c, name: token}, apiEndpoint: "
                       "'https://" +
                           name + "'";
    control_plane().put(kinds::k_namespace, object("metadata: {name: karmada-es-" + name + "}"));
    control_plane().put(kinds::k_cluster, object("metadata: {name: " + name + "}\nspec: {id: " +
                                                 name + "-id, " + connection_fields + R"(}
status:
  conditions: [{type: Ready, status: "True"}]
  resourceSummary: {allocatable: {pods: "100"}}
  apiEnablements:
  - {groupVersion: apps/v1, resources: [{kind: Deployment}]}
  - {groupVersion: batch/v1, resources: [{kind: Job}]}
  - {groupVersion: example.io/v1, resources: [{kind: Octopus}]}
  - {groupVersion: v1, resources: [{kind: ConfigMap}, {kind: PersistentVolumeClaim}]})"));
  }
  control_plane().put(kinds::k_secret,
                      object("{metadata: {namespace: c, name: token}, data: {token: dA==}}"));
  restart();
}

void RunningCore::restart() {
  stop();
  process = std::make_unique<Driver>(loop, connector(), *this);
  const Endpoint own{"m2", "own"};
  process->connect(k_control_plane, {.server = "https://hub"});
  process->connect(own, {.server = "https://m2"});
  for (const auto& controllers :
       {scheduling_controllers({}), work_controllers({}), agent_work_controllers("m2", own, {})}) {
    for (const Controller& controller : controllers) {
      process->start(controller);
    }
  }
}

std::size_t RunningCore::settle(Duration time) {
  steps.clear();
  loop.run_for(time);
  const std::size_t writes = steps.size();
  loop.run_for(2s);
  REQUIRE(steps.size() == writes);
  return writes;
}

void RunningCore::create(const ResourceType& type, const std::string& yaml) {
  Json json = object(yaml).json();
  if (type.namespaced) {
    json["metadata"]["namespace"] = "default";
  }
  const Object body(json);
  REQUIRE(control_plane().write({.verb = Verb::create, .ref = body.ref(type), .body = body}));
  settle();
}

void RunningCore::patch(const std::string& on, const ObjectRef& ref, const std::string& yaml,
                        const std::string& subresource) {
  REQUIRE(server(on).write(
      {.verb = Verb::patch, .ref = ref, .subresource = subresource, .body = object(yaml)}));
  settle();
}

void RunningCore::remove(const std::string& on, const ObjectRef& ref) {
  REQUIRE(server(on).write({.verb = Verb::remove, .ref = ref}));
  settle();
}

void RunningCore::add_policy(const ResourceType& type, const std::string& spec) {
  create(kinds::k_policy, fmt::format("{{metadata: {{name: main}}, spec: {{resourceSelectors: "
                                      "[{{apiVersion: {}, kind: {}}}], {}}}}}",
                                      type.api_version, type.kind, spec));
}

void RunningCore::edit_policy(const std::string& spec) {
  patch("hub", {kinds::k_policy, "default", "main"}, "spec: {" + spec + "}");
}

void RunningCore::set_ready(const std::string& cluster, bool ready) {
  patch("hub", {kinds::k_cluster, "", cluster},
        fmt::format("status: {{conditions: [{{type: Ready, status: '{}'}}]}}",
                    ready ? "True" : "False"),
        "status");
}

std::string RunningCore::uid_on(const std::string& on, const ObjectRef& ref) {
  return server(on).get(ref).value_or(Object()).uid();
}

Object RunningCore::copy_on(const std::string& on, const ObjectRef& ref) {
  const auto found = server(on).get(ref);
  REQUIRE(found);
  return found.value_or(Object());
}

std::optional<Object> RunningCore::work_of(const std::string& cluster, const ObjectRef& ref) {
  return control_plane().get(work_ref(cluster, ref.type.kind, ref.ns, ref.name));
}

Binding RunningCore::binding_of(const ObjectRef& ref) {
  return read_binding(copy_on("hub", binding_ref(ref.type.kind, ref.ns, ref.name)));
}

bool RunningCore::has_event(const std::string& reason) {
  const auto events = control_plane().list({kinds::k_event});
  return std::any_of(events.begin(), events.end(),
                     [&](const Object& event) { return event.text("reason") == reason; });
}

std::string placed_on(const std::string& clusters, bool is_divided) {
  return fmt::format("placement: {{clusterAffinity: {{clusterNames: [{}]}}{}}}", clusters,
                     is_divided ? ", replicaScheduling: {replicaSchedulingType: Divided}" : "");
}

}  // namespace testing
