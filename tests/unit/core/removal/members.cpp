#include "tests/unit/core/removal/members.hpp"

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/manager/controllers.hpp"
#include "core/operations/rescue/cancel_drain.hpp"
#include "core/removal/volumes.hpp"
#include "kubeio/base/text.hpp"

namespace testing {

using namespace core;

namespace {

const std::vector<ResourceType> k_more_types = {
    removal::k_claim_type,
    kinds::k_crd,
    {"apps/v1", "StatefulSet", "statefulsets", true},
    {"batch/v1", "Job", "jobs", true},
    {"networking.k8s.io/v1", "Ingress", "ingresses", true},
    {"example.com/v1", "Database", "databases", true}};

void set_member_status(MemoryServer& server, const ResourceType& type, const Object& seen,
                       const Json& status) {
  if (kubeio::at(seen.json(), "status") != status) {
    Json body = seen.json();
    body["status"] = status;
    static_cast<void>(server.write({.verb = Verb::update,
                                    .ref = seen.ref(type),
                                    .subresource = "status",
                                    .body = Object(body)}));
  }
}

}  // namespace

RemovalWorld::RemovalWorld(const Settings& settings) : SchedulingWorld({}, settings) {
  for (const char* name : {"hub", "a", "b"}) {
    auto& served = server(name).discovery.resources;
    std::erase_if(served, [](const auto& one) { return one.type == removal::k_claim_type; });
    for (const ResourceType& one : k_more_types) {
      served.push_back(
          {one, {"create", "delete", "get", "list", "patch", "update", "watch"}, true});
    }
  }
  std::map<std::string, Json> by_version;
  for (const auto& resource : control_plane().discovery.resources) {
    by_version[resource.type.api_version].push_back(StringMap{{"kind", resource.type.kind}});
  }
  Json enabled;
  for (const auto& [version, resources] : by_version) {
    enabled.push_back({{"groupVersion", version}, {"resources", resources}});
  }
  for (const std::string name : {"a", "b"}) {
    control_plane().put(kinds::k_namespace,
                        object("metadata: {name: " + execution_namespace(name) + "}"));
    control_plane().put(kinds::k_secret, object("{metadata: {namespace: c, name: " + name +
                                                "}, data: {token: dA==}}"));
    control_plane().put(
        kinds::k_cluster,
        cluster_object(
            name, fmt::format("{{spec: {{id: {0}-id, apiEndpoint: 'https://{0}', secretRef: "
                              "{{namespace: c, name: {0}}}}}, status: {{apiEnablements: {1}}}}}",
                              name, kubeio::to_text(enabled))));
  }
  for (Controller& controller : work_controllers(settings)) {
    driver.start(std::move(controller));
  }
  run_member_controllers();
}

void RemovalWorld::run_member_controllers() {
  for (const std::string name : {"a", "b"}) {
    MemoryServer& member = server(name);
    for (const char* kind : {"Deployment", "StatefulSet"}) {
      for (const Object& one : member.list({type(kind)})) {
        const auto replicas = kubeio::integer_at(one.json(), "spec.replicas");
        const bool fails = failing.contains(fmt::format("{} {}/{}", name, kind, one.name()));
        set_member_status(member, type(kind), one,
                          {{"observedGeneration", one.meta().generation},
                           {"updatedReplicas", replicas},
                           {"availableReplicas", fails ? 0 : replicas}});
      }
    }
    for (const Object& claim : member.list({removal::k_claim_type})) {
      set_member_status(member, removal::k_claim_type, claim, StringMap{{"phase", "Bound"}});
    }
    for (const Object& ingress :
         with_address.contains(name) ? member.list({type("Ingress")}) : Objects()) {
      set_member_status(member, type("Ingress"), ingress,
                        object("loadBalancer: {ingress: [{ip: 192.0.2.1}]}").json());
    }
  }
  m_tick = loop.after(1s, [this] { run_member_controllers(); });
}

ResourceType RemovalWorld::type(const std::string& kind) {
  for (const auto& resource : control_plane().discovery.resources) {
    if (resource.type.kind == kind) {
      return resource.type;
    }
  }
  throw std::invalid_argument("no such kind: " + kind);
}

ObjectRef RemovalWorld::ref(const std::string& name) {
  const auto parts = kubeio::split(name, '/');
  const ResourceType found = type(parts.at(0));
  return {found, found.namespaced ? "default" : "", parts.at(1)};
}

void RemovalWorld::place(const std::string& policy, const std::string& fields,
                         const std::vector<std::string>& templates) {
  Json spec = object("{" + fields + "}").json();
  for (const std::string& yaml : templates) {
    Json body = object(yaml).json();
    const ObjectRef where = ref(body["kind"].text() + "/" + body["metadata"]["name"].text());
    body["apiVersion"] = where.type.api_version;
    if (where.type.namespaced) {
      body["metadata"]["namespace"] = where.ns;
    }
    REQUIRE(control_plane().write({.verb = Verb::create, .ref = where, .body = Object(body)}));
    spec["resourceSelectors"].push_back(StringMap{
        {"apiVersion", where.type.api_version}, {"kind", where.type.kind}, {"name", where.name}});
  }
  Json body = {{"spec", spec}};
  body["metadata"]["name"] = policy;
  REQUIRE(control_plane().write(
      {.verb = Verb::create, .ref = {kinds::k_cluster_policy, "", policy}, .body = Object(body)}));
  run();
}

std::vector<std::string> RemovalWorld::web(const std::string& name) {
  std::vector<std::string> all;
  for (const char* yaml :
       {"{{kind: Ingress, metadata: {{name: {0}}}, spec: {{defaultBackend: {{service: {{name: "
        "{0}}}}}}}}}",
        "{{kind: Service, metadata: {{name: {0}}}, spec: {{selector: {{app: {0}}}}}}}",
        "{{kind: Deployment, metadata: {{name: {0}}}, spec: {{replicas: 2, template: {{metadata: "
        "{{labels: "
        "{{app: {0}}}}}, spec: {{volumes: [{{configMap: {{name: {0}}}}}]}}}}}}}}",
        "{{kind: ConfigMap, metadata: {{name: {0}}}}}"}) {
    all.push_back(fmt::format(fmt::runtime(yaml), name));
  }
  return all;
}

void RemovalWorld::add_claim(const std::string& member, const std::string& name,
                             const std::string& owner) {
  const ObjectRef where = ref(owner);
  const auto found = server(member).get(where);
  REQUIRE(found);
  server(member).put(
      removal::k_claim_type,
      object(fmt::format("metadata: {{namespace: default, name: {}, ownerReferences: "
                         "[{{apiVersion: {}, kind: {}, name: {}, uid: '{}'}}]}}",
                         name, where.type.api_version, where.type.kind, where.name, found->uid())));
}

void RemovalWorld::taint(const std::string& member, bool tainted) {
  REQUIRE(control_plane().write(
      {.verb = Verb::patch,
       .ref = {kinds::k_cluster, "", member},
       .body = object(tainted ? "spec: {taints: [{key: down, effect: NoExecute}]}"
                              : "spec: {taints: null}")}));
  run();
}

void RemovalWorld::set_ready_condition(const std::string& member, bool ready) {
  REQUIRE(control_plane().write(
      {.verb = Verb::patch,
       .ref = {kinds::k_cluster, "", member},
       .subresource = "status",
       .body = object(fmt::format("status: {{conditions: [{{type: Ready, status: '{}'}}]}}",
                                  ready ? "True" : "False"))}));
  run();
}

void RemovalWorld::run() {
  loop.run_for(40s);
  const std::size_t writes = steps.size();
  loop.run_for(5s);
  REQUIRE(steps.size() == writes);
}

Outcome RemovalWorld::drain(DrainRequest request) {
  request.name = "a";
  request.wait = 1min;
  drain_summary.clear();
  Outcome outcome = driver.run(drain_job(request, drain_summary));
  run();
  return outcome;
}

Outcome RemovalWorld::cancel_drain() {
  rescue_summary = {};
  Outcome outcome = driver.run(cancel_drain_job({.name = "a"}, rescue_summary));
  run();
  return outcome;
}

Outcome RemovalWorld::rescue(const RescueOptions& options) {
  rescue_summary = {};
  Outcome outcome = driver.run(rescue_job({"a", options, 1min}, rescue_summary));
  run();
  return outcome;
}

std::string RemovalWorld::drain_result(const std::string& name) const {
  for (const auto& [key, move] : drain_summary) {
    if (move.object == name) {
      return move.state == DrainMove::State::moved ? "moved" : move.reason;
    }
  }
  return "nothing";
}

std::string RemovalWorld::objects_on(const std::string& member) {
  std::set<std::string> names;
  for (const auto& resource : server(member).discovery.resources) {
    for (const Object& one : server(member).list({resource.type})) {
      if (!one.label(k_managed_label).empty() && resource.type != kinds::k_namespace &&
          one.name() != k_impersonator) {
        names.insert(resource.type.kind + "/" + one.name());
      }
    }
  }
  return kubeio::join({names.begin(), names.end()}, " ");
}

std::string RemovalWorld::deleted_on(const std::string& member) const {
  std::vector<std::string> names;
  for (const Step& step : steps) {
    if (step.endpoint.cluster == member && step.write.verb == Verb::remove) {
      names.push_back(step.write.ref.type.kind + "/" + step.write.ref.name);
    }
  }
  return kubeio::join(names, " ");
}

std::size_t RemovalWorld::task_count() {
  std::size_t count = 0;
  for (const ResourceType& one : {kinds::k_binding, kinds::k_cluster_binding}) {
    for (const Object& bound : control_plane().list({one})) {
      count += read_binding(bound).evictions.size();
    }
  }
  return count;
}

}  // namespace testing
