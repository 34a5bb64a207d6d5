#include "tests/simulation/objects.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "kubeio/text.hpp"

namespace simulation {
namespace {

namespace kinds = core::kinds;
using kubeio::integer_at;
using kubeio::items_at;
using kubeio::text_at;

const ResourceType k_service{"v1", "Service", "services", true};
const ResourceType k_claim{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true};
const ResourceType k_flink{"flink.apache.org/v1beta1", "FlinkDeployment", "flinkdeployments", true};

Json named(const std::string& ns, const std::string& name) {
  Json json = {{"metadata", {{"name", name}}}};
  if (!ns.empty()) {
    json["metadata"]["namespace"] = ns;
  }
  return json;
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
  return {{"spec", pod}};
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

Json changes(const Json& before, const Json& after) {
  if (!before.is_object() || !after.is_object()) {
    return after;
  }
  Json patch = Json::object();
  for (const auto& [key, value] : before.items()) {
    if (!after.contains(key)) {
      patch[key] = nullptr;
    }
  }
  for (const auto& [key, value] : after.items()) {
    if (const Json& old = before[key]; old != value && key != "resourceVersion") {
      patch[key] = changes(old, value);
    }
  }
  return patch;
}

}  // namespace

ObjectRef workload_ref(const App& app) {
  const ResourceType& type = app.kind == Kind::config_map      ? kinds::k_config_map
                             : app.kind == Kind::load_balancer ? k_service
                             : app.kind == Kind::flink         ? k_flink
                                                               : kinds::k_deployment;
  return {type, k_namespace, app.name};
}

ObjectRef binding_of(const ObjectRef& resource) {
  return {kinds::k_binding, resource.ns,
          resource.name + "-" + kubeio::lower_case(resource.type.kind)};
}

std::vector<Part> parts_of(const App& app) {
  std::vector<Part> parts;
  if (app.secret) {
    parts.push_back({Part::Role::secret, {kinds::k_secret, k_namespace, app.name + "-key"}});
  }
  if (app.volume) {
    parts.push_back({Part::Role::volume, {k_claim, k_namespace, app.name + "-data"}});
  }
  parts.push_back({Part::Role::workload, workload_ref(app)});
  return parts;
}

void furnish(core::MemoryServer& server, const std::string& name) {
  Json system = named("", "kube-system");
  system["metadata"]["uid"] = name + "-id";
  server.put(kinds::k_namespace, Object(system));
  server.put(kinds::k_namespace, Object(named("", k_namespace)));
  Json node = named("", "node");
  node["status"] = {{"allocatable", {{"pods", "100"}}},
                    {"conditions", {{{"type", "Ready"}, {"status", "True"}}}}};
  server.put(kinds::k_node, Object(node));
  for (const auto& type :
       {kinds::k_config_map, kinds::k_secret, k_service, k_claim, kinds::k_deployment, k_flink}) {
    server.discovery.resources.push_back({.type = type, .preferred = true});
  }
}

void attach(core::MemoryServer& hub, const Member& member) {
  Json cluster = named("", member.name);
  cluster["spec"] = {{"id", member.name + "-id"}, {"syncMode", member.pull ? "Pull" : "Push"}};
  if (!member.pull) {
    Json secret = named("karmada-cluster", member.name);
    cluster["spec"]["apiEndpoint"] = member.name;
    cluster["spec"]["secretRef"] = secret["metadata"];
    secret["data"]["token"] = kubeio::encode_base64("token");
    hub.put(kinds::k_secret, Object(secret));
  }
  hub.put(kinds::k_cluster, Object(cluster));
}

Object template_of(const App& app, const Part& part) {
  Json json = named(part.ref.ns, part.ref.name);
  if (part.role == Part::Role::volume) {
    json["spec"]["resources"]["requests"]["storage"] = "1Gi";
  } else if (part.role == Part::Role::secret || app.kind == Kind::config_map) {
    json["data"]["key"] = "dmFsdWU=";
  } else if (app.kind == Kind::load_balancer) {
    json["spec"] = {{"type", "LoadBalancer"}, {"ports", {{{"port", 80}}}}};
  } else if (app.kind == Kind::flink) {
    json["spec"] = {{"job", {{"parallelism", 1}}}, {"podTemplate", pod_template(app)}};
  } else {
    json["spec"] = {{"replicas", app.replicas}, {"template", pod_template(app)}};
  }
  return Object(std::move(json));
}

Object policy_of(const App& app) {
  const ResourceType type = workload_ref(app).type;
  Json json = named(k_namespace, app.name);
  Json& spec = json["spec"];
  spec = {{"resourceSelectors",
           {{{"apiVersion", type.api_version}, {"kind", type.kind}, {"name", app.name}}}},
          {"placement", placement_of(app)},
          {"propagateDeps", app.secret || app.volume || !app.application_purge.empty()},
          {"preserveResourcesOnDeletion", app.preserve},
          {"conflictResolution", app.overwrite ? "Overwrite" : "Abort"}};
  if (app.directly) {
    spec["failover"]["cluster"]["purgeMode"] = "Directly";
  }
  if (!app.application_purge.empty()) {
    spec["failover"]["application"] = {{"decisionConditions", {{"tolerationSeconds", 20}}},
                                       {"purgeMode", app.application_purge}};
  }
  if (app.application_purge == "Gracefully") {
    spec["failover"]["application"]["gracePeriodSeconds"] = 30;
  }
  return Object(std::move(json));
}

Object revision_patch(const App& app, const std::string& revision) {
  return Object(Json{{app.kind == Kind::config_map ? "data" : "spec", {{"revision", revision}}}});
}

Object status_patch(const App& app, const Object& copy, bool healthy) {
  Json status;
  if (app.kind == Kind::load_balancer) {
    status["loadBalancer"]["ingress"] = healthy ? Json{{{"ip", "192.0.2.1"}}} : Json();
  } else if (app.kind == Kind::flink) {
    status = {{"observedGeneration", copy.meta().generation},
              {"jobStatus", {{"state", healthy ? "RUNNING" : "FAILED"}}}};
  } else {
    const auto replicas = integer_at(copy.json(), "spec.replicas");
    status = {{"observedGeneration", copy.meta().generation},
              {"replicas", replicas},
              {"updatedReplicas", replicas},
              {"availableReplicas", healthy ? replicas : 0}};
  }
  return Object(Json{{"status", status}});
}

Object novelty_patch(bool on) {
  return Object(Json{{"spec", {{"novelty", on ? Json(true) : Json()}}}});
}

bool has_novelty(const std::optional<Object>& binding) {
  return binding && !binding->is_terminating() && kubeio::has(binding->json(), "spec.novelty");
}

Object drain_patch(const Object& cluster, bool on) {
  Json taints;
  for (const Json* taint : items_at(cluster.json(), "spec.taints")) {
    if (text_at(*taint, "key") != "drain") {
      taints.push_back(*taint);
    }
  }
  if (on) {
    taints.push_back({{"key", "drain"}, {"effect", "NoExecute"}});
  }
  return Object(Json{{"spec", {{"taints", taints}}}});
}

bool is_healthy(const App& app, const Object& copy) {
  return app.kind == Kind::config_map ||
         kubeio::at(copy.json(), "status") == status_patch(app, copy, true).json()["status"];
}

bool is_managed(const Object& copy) {
  return copy.label("karmada.io/managed") == "true";
}

bool is_ready(const Object& cluster) {
  const auto conditions = items_at(cluster.json(), "status.conditions");
  return std::any_of(conditions.begin(), conditions.end(), [](const Json* condition) {
    return text_at(*condition, "type") == "Ready" && text_at(*condition, "status") == "True";
  });
}

bool Placing::keeps(const std::string& cluster) const {
  const auto task = tasks.find(cluster);
  return targets.contains(cluster) ||
         (task != tasks.end() &&
          (task->second.suppressed || task->second.purge_mode != "Directly"));
}

Placing read_placing(const std::optional<Object>& binding) {
  if (!binding || binding->is_terminating()) {
    return {};
  }
  const Json& spec = kubeio::at(binding->json(), "spec");
  Placing placing{.allowed = kubeio::texts_at(spec, "placement.clusterAffinity.clusterNames"),
                  .replicas = integer_at(spec, "replicas")};
  for (const Json* group : items_at(spec, "placement.clusterAffinities")) {
    placing.allowed.push_back(text_at(*group, "affinityName"));
  }
  for (const Json* target : items_at(spec, "clusters")) {
    placing.targets[text_at(*target, "name")] = integer_at(*target, "replicas");
  }
  for (const Json* task : items_at(spec, "gracefulEvictionTasks")) {
    placing.tasks[text_at(*task, "fromCluster")] = {text_at(*task, "reason"),
                                                    text_at(*task, "purgeMode"),
                                                    kubeio::flag_at(*task, "suppressDeletion")};
  }
  return placing;
}

std::int64_t total(const Shares& shares) {
  std::int64_t sum = 0;
  for (const auto& [cluster, replicas] : shares) {
    sum += replicas;
  }
  return sum;
}

std::string cluster_of(const Object& work) {
  return work.ns().substr(std::string_view("karmada-es-").size());
}

std::string subject_of(const Object& work) {
  return text_at(*items_at(work.json(), "spec.workload.manifests").at(0), "metadata.name");
}

std::string difference(const Object& before, const Object& after) {
  return kubeio::to_text(changes(before.json(), after.json()));
}

}  // namespace simulation
