#include "tests/simulation/objects.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"

namespace simulation {
namespace {

namespace kinds = core::kinds;
using kubeio::integer_at;
using kubeio::items_at;
using kubeio::text_at;
using Role = Part::Role;

const ResourceType k_service{"v1", "Service", "services", true};
const ResourceType k_flink{"flink.apache.org/v1beta1", "FlinkDeployment", "flinkdeployments", true};
const ResourceType k_job{"batch/v1", "Job", "jobs", true};
const ResourceType k_ingress{"networking.k8s.io/v1", "Ingress", "ingresses", true};
const ResourceType k_budget{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", true};

constexpr const char* k_health_script = R"(function InterpretHealth(object)
  return object.status ~= nil and object.status.ready == true and
    object.status.observedGeneration == object.metadata.generation
end)";
constexpr const char* k_dependency_script = R"(function GetDependencies(object)
  local found = {}
  for _, use in ipairs(object.spec.uses or {}) do
    table.insert(found, {apiVersion = "v1", kind = use.kind, name = use.name,
                         namespace = object.metadata.namespace})
  end
  return found
end)";

Json named(const std::string& ns, const std::string& name) {
  Json json = {{"metadata", {{"name", name}}}};
  if (!ns.empty()) {
    json["metadata"]["namespace"] = ns;
  }
  return json;
}

ResourceType workload_type(const App& app) {
  switch (app.kind) {
    case Kind::config_map:
      return kinds::k_config_map;
    case Kind::load_balancer:
      return k_service;
    case Kind::stateful_set:
      return k_stateful_set;
    case Kind::flink:
      return k_flink;
    case Kind::job:
      return k_job;
    case Kind::database:
      return {app.name + ".example.com/v1", "Database", "databases", true};
    case Kind::deployment:
      break;
  }
  return kinds::k_deployment;
}

Json pod_labels(const App& app) {
  return {{"app", app.name}};
}

Json pod_template(const App& app) {
  Json pod = {{"containers", {{{"name", "main"}, {"image", "example.com/main"}}}}};
  if (app.secret) {
    pod["volumes"].push_back({{"name", "key"}, {"secret", {{"secretName", app.name + "-key"}}}});
  }
  if (app.volume) {
    pod["volumes"].push_back(
        {{"name", "data"}, {"persistentVolumeClaim", {{"claimName", app.name + "-data"}}}});
  }
  if (app.config) {
    pod["volumes"].push_back({{"name", "config"}, {"configMap", {{"name", app.name + "-config"}}}});
  }
  return {{"metadata", {{"labels", pod_labels(app)}}}, {"spec", pod}};
}

Json workload_spec(const App& app) {
  if (app.kind == Kind::load_balancer) {
    return {{"type", "LoadBalancer"}, {"ports", {{{"port", 80}}}}};
  }
  if (app.kind == Kind::flink) {
    return {{"job", {{"parallelism", 1}}}, {"podTemplate", pod_template(app)}};
  }
  if (app.kind == Kind::database) {
    Json spec = {{"engine", "sql"}};
    for (const Part& part : parts_of(app)) {
      if (part.is_dependency()) {
        spec["uses"].push_back({{"kind", part.ref.type.kind}, {"name", part.ref.name}});
      }
    }
    return spec;
  }
  if (app.kind == Kind::job) {
    return {{"parallelism", 1}, {"template", pod_template(app)}};
  }
  Json spec = {{"replicas", app.replicas}, {"template", pod_template(app)}};
  if (app.kind == Kind::stateful_set) {
    spec["volumeClaimTemplates"].push_back(named("", "own"));
    spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] =
        app.owns_volume ? "Delete" : "Retain";
  }
  return spec;
}

Json definition_spec(const App& app) {
  const ResourceType type = workload_type(app);
  Json version = {{"name", "v1"}, {"served", true}, {"storage", true}};
  version["subresources"]["status"] = Json::object();
  Json spec = {{"group", type.group()},
               {"scope", "Namespaced"},
               {"names", {{"kind", type.kind}, {"plural", type.plural}}}};
  spec["versions"].push_back(version);
  return spec;
}

Json selector_of(const ObjectRef& ref) {
  return {{"apiVersion", ref.type.api_version}, {"kind", ref.type.kind}, {"name", ref.name}};
}

Json override_rule(const Names& clusters, const char* operation, const char* path, Json value) {
  Json rule;
  rule["targetCluster"]["clusterNames"] = clusters;
  rule["overriders"]["plaintext"].push_back(
      {{"operator", operation}, {"path", path}, {"value", std::move(value)}});
  return rule;
}

Json placement_of(const App& app) {
  Json placement;
  for (const char* key : {"cluster.karmada.io/not-ready", "cluster.karmada.io/unreachable"}) {
    placement["clusterTolerations"].push_back({{"key", key},
                                               {"operator", "Exists"},
                                               {"effect", "NoExecute"},
                                               {"tolerationSeconds", app.toleration / 1s}});
  }
  if (app.strategy == Strategy::in_order) {
    for (const std::string& name : app.clusters) {
      placement["clusterAffinities"].push_back(
          {{"affinityName", name}, {"clusterNames", Names{name}}});
    }
    return placement;
  }
  placement["clusterAffinity"]["clusterNames"] = app.clusters;
  if (app.strategy == Strategy::one_of) {
    placement["spreadConstraints"].push_back(
        {{"spreadByField", "cluster"}, {"minGroups", 1}, {"maxGroups", 1}});
  }
  if (app.is_divided()) {
    placement["replicaScheduling"] = {
        {"replicaSchedulingType", "Divided"},
        {"replicaDivisionPreference",
         app.strategy == Strategy::aggregated ? "Aggregated" : "Weighted"}};
  }
  if (app.strategy == Strategy::dynamic) {
    placement["replicaScheduling"]["weightPreference"]["dynamicWeight"] = "AvailableReplicas";
  } else if (app.strategy == Strategy::weighted) {
    placement["replicaScheduling"]["weightPreference"]["staticWeightList"].push_back(
        {{"targetCluster", {{"clusterNames", app.clusters}}}, {"weight", 1}});
  }
  return placement;
}

Json policy_spec(const App& app) {
  Json spec = {{"placement", placement_of(app)},
               {"preserveResourcesOnDeletion", app.preserve},
               {"conflictResolution", app.overwrite ? "Overwrite" : "Abort"}};
  if (app.purges_directly) {
    spec["failover"]["cluster"]["purgeMode"] = "Directly";
  }
  return spec;
}

}  // namespace

ObjectRef workload_ref(const App& app) {
  return {workload_type(app), k_namespace, app.name};
}

ObjectRef binding_of(const ObjectRef& resource) {
  return {resource.ns.empty() ? kinds::k_cluster_binding : kinds::k_binding, resource.ns,
          resource.name + "-" + kubeio::lower_case(resource.type.kind)};
}

std::vector<Part> parts_of(const App& app) {
  std::vector<Part> parts;
  const auto add = [&](bool is_there, Role role, const ResourceType& type, const char* suffix) {
    if (is_there) {
      parts.push_back({role, {type, k_namespace, app.name + suffix}});
    }
  };
  if (app.definition) {
    parts.push_back(definition_of(app));
  }
  add(app.secret, Role::secret, kinds::k_secret, "-key");
  add(app.volume, Role::volume, k_claim, "-data");
  add(app.config, Role::config, kinds::k_config_map, "-config");
  add(app.service, Role::service, k_service, "-service");
  add(app.ingress, Role::ingress, k_ingress, "-ingress");
  add(app.budget, Role::budget, k_budget, "-budget");
  parts.push_back({Role::workload, workload_ref(app)});
  return parts;
}

ObjectRef own_claim_ref(const App& app) {
  return {k_claim, k_namespace, fmt::format("own-{}-0", app.name)};
}

ObjectRef local_object_ref(const App& app) {
  return {workload_type(app), k_namespace, "local"};
}

void populate_server(core::MemoryServer& server, const std::string& name,
                     const std::vector<App>& apps) {
  Json system = named("", "kube-system");
  system["metadata"]["uid"] = name + "-id";
  server.put(kinds::k_namespace, Object(system));
  server.put(kinds::k_namespace, Object(named("", k_namespace)));
  Json node = named("", "node");
  node["status"] = {{"allocatable", {{"pods", "100"}}},
                    {"conditions", {{{"type", "Ready"}, {"status", "True"}}}}};
  server.put(kinds::k_node, Object(node));
  std::vector<ResourceType> types{kinds::k_config_map, kinds::k_secret, k_claim,
                                  kinds::k_deployment};
  for (const App& app : apps) {
    for (const Part& part : parts_of(app)) {
      types.push_back(part.ref.type);
    }
    if (app.kind == Kind::database) {
      types.insert(types.end(), {kinds::k_crd, k_stateful_set});
    }
  }
  for (auto type = types.begin(); type != types.end(); ++type) {
    if (std::find(types.begin(), type, *type) == type) {
      server.discovery.resources.push_back(
          {.type = *type, .verbs = {"delete", "list"}, .preferred = true});
    }
  }
}

void attach(core::MemoryServer& control_plane, const Member& member) {
  Json cluster = named("", member.name);
  cluster["spec"] = {{"id", member.name + "-id"}, {"syncMode", member.pull ? "Pull" : "Push"}};
  if (!member.pull) {
    Json secret = named("karmada-cluster", member.name);
    cluster["spec"]["apiEndpoint"] = member.name;
    cluster["spec"]["secretRef"] = secret["metadata"];
    secret["data"]["token"] = kubeio::encode_base64("token");
    control_plane.put(kinds::k_secret, Object(secret));
  }
  control_plane.put(kinds::k_cluster, Object(cluster));
}

Object bare_object(const ObjectRef& ref, const std::optional<Object>& owner) {
  Json json = named(ref.ns, ref.name);
  if (owner) {
    json["metadata"]["ownerReferences"].push_back({{"apiVersion", owner->text("apiVersion")},
                                                   {"kind", owner->text("kind")},
                                                   {"name", owner->name()},
                                                   {"uid", owner->uid()}});
  }
  return Object(std::move(json));
}

Object template_of(const App& app, const Part& part) {
  Json json = named(part.ref.ns, part.ref.name);
  if (app.deletes_volumes) {
    json["metadata"]["annotations"]["musterctl.karmada.io/delete-volumes-on-failover"] = "true";
  }
  if (part.ref.type == kinds::k_secret || part.ref.type == kinds::k_config_map) {
    json["data"]["key"] = "dmFsdWU=";
  } else if (part.role == Role::volume) {
    json["spec"]["resources"]["requests"]["storage"] = "1Gi";
  } else if (part.role == Role::service) {
    json["spec"] = {{"selector", pod_labels(app)}, {"ports", {{{"port", 80}}}}};
  } else if (part.role == Role::ingress) {
    json["spec"]["defaultBackend"]["service"]["name"] = app.name + "-service";
  } else if (part.role == Role::budget) {
    json["spec"] = {{"selector", {{"matchLabels", pod_labels(app)}}}, {"maxUnavailable", 1}};
  } else {
    json["spec"] = part.role == Role::definition ? definition_spec(app) : workload_spec(app);
  }
  return Object(std::move(json));
}

Object policy_of(const App& app) {
  Json spec = policy_spec(app);
  for (const Part& part : parts_of(app)) {
    if (!part.is_dependency() && part.role != Role::definition) {
      spec["resourceSelectors"].push_back(selector_of(part.ref));
    }
  }
  spec["propagateDeps"] = app.secret || app.volume || !app.application_purge.empty();
  if (!app.application_purge.empty()) {
    spec["failover"]["application"] = {{"decisionConditions", {{"tolerationSeconds", 20}}},
                                       {"purgeMode", app.application_purge}};
  }
  if (app.application_purge == "Gracefully") {
    spec["failover"]["application"]["gracePeriodSeconds"] = 30;
  }
  Json json = named(k_namespace, app.name);
  json["spec"] = std::move(spec);
  return Object(std::move(json));
}

Part definition_of(const App& app) {
  const ResourceType type = workload_type(app);
  return {Role::definition, {kinds::k_crd, "", type.plural + "." + type.group()}};
}

Object definition_policy_of(const App& app) {
  Json json = named("", app.name);
  json["spec"] = policy_spec(app);
  json["spec"]["resourceSelectors"].push_back(selector_of(definition_of(app).ref));
  return Object(std::move(json));
}

Object customization_of(const App& app) {
  const ResourceType type = workload_type(app);
  Json json = named("", app.name);
  json["spec"]["target"] = {{"apiVersion", type.api_version}, {"kind", type.kind}};
  Json& scripts = json["spec"]["customizations"];
  scripts["healthInterpretation"]["luaScript"] = k_health_script;
  scripts["dependencyInterpretation"]["luaScript"] = k_dependency_script;
  return Object(std::move(json));
}

Object override_policy_of(const App& app) {
  Json json = named(k_namespace, app.name);
  json["spec"]["resourceSelectors"].push_back(selector_of(workload_ref(app)));
  Json& rules = json["spec"]["overrideRules"];
  if (!app.zero_replicas_on.empty()) {
    rules.push_back(override_rule(app.zero_replicas_on, "replace", "/spec/replicas", 0));
  }
  if (!app.overridden_on.empty()) {
    rules.push_back(override_rule(app.overridden_on, "add", "/spec/minReadySeconds", 5));
  }
  return Object(std::move(json));
}

Object revision_patch(const App& app, const std::string& revision) {
  return Object(Json{{app.kind == Kind::config_map ? "data" : "spec", {{"revision", revision}}}});
}

std::optional<Object> status_patch(const Object& copy, bool healthy) {
  const std::string& kind = copy.text("kind");
  const std::int64_t generation = copy.meta().generation;
  Json status;
  if (kind == k_ingress.kind || copy.text("spec.type") == "LoadBalancer") {
    status["loadBalancer"]["ingress"] = healthy ? Json{{{"ip", "192.0.2.1"}}} : Json();
  } else if (kind == k_flink.kind) {
    status = {{"observedGeneration", generation},
              {"jobStatus", {{"state", healthy ? "RUNNING" : "FAILED"}}}};
  } else if (kind == "Database") {
    status = {{"observedGeneration", generation}, {"ready", healthy}};
  } else if (kind == k_job.kind && healthy) {
    status["succeeded"] = 1;
    status["conditions"].push_back({{"type", "Complete"}, {"status", "True"}});
  } else if (kubeio::has(copy.json(), "spec.replicas")) {
    const auto replicas = integer_at(copy.json(), "spec.replicas");
    status = {{"observedGeneration", generation},
              {"replicas", replicas},
              {"updatedReplicas", replicas},
              {"availableReplicas", healthy ? replicas : 0}};
  } else {
    return std::nullopt;
  }
  return Object(Json{{"status", status}});
}

Object unsupported_field_patch(bool on) {
  return Object(Json{{"spec", {{"novelty", on ? Json(true) : Json()}}}});
}

Object taint_patch(const Object& cluster, bool on) {
  Json taints;
  for (const Json* taint : items_at(cluster.json(), "spec.taints")) {
    if (text_at(*taint, "key") != "maintenance") {
      taints.push_back(*taint);
    }
  }
  if (on) {
    taints.push_back({{"key", "maintenance"}, {"effect", "NoExecute"}});
  }
  return Object(Json{{"spec", {{"taints", taints}}}});
}

}  // namespace simulation
