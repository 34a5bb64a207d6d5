#include "core/controllers/manager/install_apis.hpp"

#include <algorithm>

#include "core/api/hash.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/cache/query.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/served_type.hpp"
#include "core/membership/bootstrap_check.hpp"
#include "core/membership/bootstrap_tokens.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/yaml/yaml.hpp"
#include "manifests/manifests.hpp"

namespace core {
namespace {

/// Marks an object as created by `install-apis`. The value is a hash of the manifest, so an object
/// from an older version of musterctl shows up as out of date.
constexpr const char* k_manifest_annotation = "musterctl.karmada.io/manifest";

const ResourceType k_replica_set{"apps/v1", "ReplicaSet", "replicasets", true};

struct ManifestObject {
  ResourceType type;
  Object object;
};

std::vector<Json> documents(std::string_view manifest) {
  return kubeio::parse_yaml_documents(manifests::text(manifest)).value();
}

ManifestObject with_manifest_hash(Json body) {
  const std::vector<ResourceType> types = {
      kinds::k_crd,          kinds::k_namespace,    kinds::k_config_map,          kinds::k_role,
      kinds::k_role_binding, kinds::k_cluster_role, kinds::k_cluster_role_binding};
  const auto type = std::find_if(types.begin(), types.end(), [&](const ResourceType& one) {
    return one.kind == text_at(body, "kind");
  });
  check_invariant(type != types.end(), "a built-in manifest has an unexpected kind");
  const std::string hash = std::to_string(fnv1a(kubeio::to_text(body)));
  body["metadata"]["annotations"][k_manifest_annotation] = hash;
  return {*type, Object(std::move(body))};
}

/// The objects of the built-in manifests in `names`, plus `cluster-info` if `control_plane` has a
/// CA.
std::vector<ManifestObject> wanted_objects(const Connection& control_plane,
                                           const std::vector<const char*>& names) {
  std::vector<ManifestObject> wanted;
  for (const char* manifest : names) {
    for (Json& body : documents(manifest)) {
      wanted.push_back(with_manifest_hash(std::move(body)));
    }
  }
  if (!control_plane.ca.empty()) {
    Json kubeconfig = {{"apiVersion", "v1"}, {"kind", "Config"}};
    kubeconfig["clusters"][0] = {
        {"name", ""},
        {"cluster",
         {{"server", control_plane.server},
          {"certificate-authority-data", kubeio::encode_base64(control_plane.ca)}}}};
    Json info = documents("cluster-info").front();
    info["data"]["kubeconfig"] = kubeio::to_yaml(kubeconfig);
    wanted.push_back(with_manifest_hash(std::move(info)));
  }
  return wanted;
}

bool is_ours(const Object& object) {
  return !object.annotation(k_manifest_annotation).empty();
}

/// Whether `seen` has every value of `wanted`. Extra fields, such as the server's defaults, are
/// ignored.
bool covers(const Json& seen, const Json& wanted) {
  if (wanted.is_array()) {
    return seen.is_array() &&
           std::equal(seen.begin(), seen.end(), wanted.begin(), wanted.end(), covers);
  }
  if (!wanted.is_object()) {
    return seen == wanted;
  }
  bool all = true;
  for (const auto& [key, value] : wanted.items()) {
    all = all && seen.contains(key) && covers(seen[key], value);
  }
  return all;
}

Error refusal(std::string object, std::string cause, Hint next) {
  return {.kind = ErrorKind::refused,
          .cluster = k_control_plane.cluster,
          .object = std::move(object),
          .cause = std::move(cause),
          .next = std::move(next)};
}

/// Whether the read has found something. An unknown read is added to `plan`, but only up to the
/// first failure, because all reads fail with the same error when the server is down.
template <class T>
bool is_found(Plan& plan, const Observed<T>& read) {
  if (read.is_unknown() && plan.failures.empty()) {
    plan.require(read.unknown());
  }
  return read.is_present();
}

std::vector<std::string> signs_of_karmada(View& view, Plan& plan,
                                          const std::vector<ManifestObject>& wanted) {
  std::vector<std::string> signs;
  const ObjectRef clusters = api_service_ref(kinds::k_cluster);
  const auto service = view.get(k_control_plane, clusters, ReadMode::once);
  if (is_found(plan, service) && kubeio::has(service->json(), "spec.service")) {
    signs.push_back(describe(clusters));
  }
  for (const auto& [type, object] : wanted) {
    const auto seen = view.get(k_control_plane, object.ref(type), ReadMode::once);
    if (is_found(plan, seen) && type == kinds::k_crd && !is_ours(*seen)) {
      signs.push_back(describe(object.ref(type)));
    }
  }
  return signs;
}

/// Finds objects that show that Kubernetes' workload controllers run here. No API lists the running
/// controllers, so this looks for their ServiceAccounts, for Nodes, and for owned ReplicaSets and
/// Pods.
std::vector<std::string> signs_of_workloads(View& view, Plan& plan) {
  std::vector<std::string> signs;
  for (const char* name : {"deployment-controller", "replicaset-controller", "job-controller",
                           "statefulset-controller", "daemon-set-controller"}) {
    const ObjectRef account{kinds::k_service_account, "kube-system", name};
    if (is_found(plan, view.get(k_control_plane, account, ReadMode::once))) {
      signs.push_back(describe(account));
    }
  }
  for (const auto& type : {kinds::k_node, k_replica_set, kinds::k_pod}) {
    const auto seen =
        view.list(k_control_plane, {.type = type, .metadata_only = true}, ReadMode::once);
    for (const Object& object : is_found(plan, seen) ? *seen : Objects()) {
      // A ReplicaSet or Pod without an owner may just be a resource template.
      if (type == kinds::k_node || !object.meta().owners.empty()) {
        signs.push_back(describe(object.ref(type)));
        break;
      }
    }
  }
  return signs;
}

Plan check(View& view, const std::vector<ManifestObject>& wanted) {
  Plan plan;
  const auto karmada = signs_of_karmada(view, plan, wanted);
  const auto workloads = signs_of_workloads(view, plan);
  if (!plan.failures.empty() && plan.failures.front().status == 0) {
    plan.failures.front().object.clear();  // The server did not respond, so name no object.
  }
  if (!karmada.empty()) {
    plan.failures.push_back(refusal(karmada.front(), "Karmada's own APIs are installed here",
                                    "musterctl's other commands work with these APIs as they are; "
                                    "to install only what register needs: " +
                                        hints::musterctl({"install-apis", "--bootstrap-only"})));
  }
  if (!workloads.empty()) {
    plan.failures.push_back(refusal(
        workloads.front(),
        "this cluster runs workloads, so it would run every template that is meant for members",
        "give the kubeconfig of an API server that has no workload controllers, or try: " +
            Hint(kubeio::PrintedCommand::local({"sandbox", "up"}))));
  }
  return plan;
}

Plan ensure(View& view, const ManifestObject& wanted) {
  const auto& [type, object] = wanted;
  const ObjectRef ref = object.ref(type);
  const auto seen = view.get(k_control_plane, ref, ReadMode::once);
  if (seen.is_unknown()) {
    return Plan().require(seen.unknown());
  }
  if (seen.is_absent()) {
    return Plan::of(
        steps::create(k_control_plane, type, object.json(), "a control plane needs it"));
  }
  if (seen->is_terminating()) {
    return Plan::failing({.kind = ErrorKind::unfinished,
                          .cluster = k_control_plane.cluster,
                          .object = describe(ref),
                          .cause = "it is being deleted",
                          .next = "run this again when it has gone"});
  }
  if (type == kinds::k_namespace || covers(seen->json(), object.json())) {
    return {};
  }
  if (!is_ours(*seen)) {
    return {.notes = {{.kind = Note::Kind::kept,
                       .cluster = k_control_plane.cluster,
                       .object = describe(ref),
                       .reason = "someone else made it"}}};
  }
  return Plan::of(steps::patch(k_control_plane, type, *seen, object.json(), "it is out of date"));
}

Plan ensure_all(View& view, const std::vector<ManifestObject>& wanted) {
  Plan plan;
  for (const ManifestObject& one : wanted) {
    plan.merge(ensure(view, one));
  }
  return plan;
}

Plan await_served(View& view, const std::vector<Json>& crds) {
  const auto discovery = view.discovery(k_control_plane, 100ms);
  if (discovery.is_unknown()) {
    return Plan::awaiting(discovery.unknown());
  }
  const auto& served = (*discovery)->resources;
  Plan plan;
  for (const Json& crd : crds) {
    const std::string name = text_at(crd, "metadata.name");
    if (std::none_of(served.begin(), served.end(), [&](const kubeio::ApiResource& resource) {
          return resource_key(resource.type) == name;
        })) {
      plan.waits.push_back(
          {.cluster = k_control_plane.cluster,
           .object = describe(ObjectRef{kinds::k_crd, "", name}),
           .cause = "the server does not serve it yet",
           .next = hints::kubectl(k_control_plane.cluster, {"describe", "crd", name})});
    }
  }
  return plan;
}

}  // namespace

std::vector<Phase> install_apis(const Connection& control_plane, Time deadline) {
  const auto wanted = wanted_objects(control_plane, {"crds", "namespaces", "bootstrap-rbac"});
  const auto write = [wanted, has_ca = !control_plane.ca.empty()](View& view) {
    Plan plan = ensure_all(view, wanted);
    if (!has_ca) {
      plan.notes.push_back({.cluster = k_control_plane.cluster,
                            .object = k_cluster_info_name,
                            .reason = "not written, since the kubeconfig has no CA to publish; "
                                      "`register` needs it",
                            .next = "run this again with a kubeconfig that holds the CA"});
    }
    return plan;
  };
  return {{.title = "Checking the control plane",
           .reconcile = [wanted](View& view) { return check(view, wanted); },
           .deadline = deadline},
          {.title = "Installing Karmada's APIs", .reconcile = write, .deadline = deadline}};
}

std::vector<Phase> install_bootstrap(const Connection& control_plane, Time deadline) {
  const auto write = [wanted = wanted_objects(control_plane, {"bootstrap-rbac"})](View& view) {
    return ensure_all(view, wanted);
  };
  return {require_control_plane(),
          {.title = "Installing what register needs", .reconcile = write, .deadline = deadline}};
}

Phase await_apis(Time deadline) {
  return {.title = "Waiting for the APIs to be served",
          .reconcile = [crds = documents("crds")](View& view) { return await_served(view, crds); },
          .deadline = deadline};
}

}  // namespace core
