#include "core/operations/doctor/snapshot.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/doctor/checks.hpp"

namespace core {
namespace {

/// If the members' credentials are spread over more namespaces than this, one list of all Secrets
/// is cheaper than a list for each namespace.
constexpr std::size_t k_most_secret_lists = 20;

std::string manifest_key(const std::string& cluster, const std::string& kind, const std::string& ns,
                         const std::string& name) {
  return cluster + ' ' + kind + ' ' + object_key(ns, name);
}

/// Finds an object in the result of `View::list`, which is sorted by namespace and name.
const Object* find_listed(const Objects& objects, const std::string& ns, const std::string& name) {
  const auto found = std::partition_point(objects.begin(), objects.end(), [&](const Object& one) {
    return std::tie(one.ns(), one.name()) < std::tie(ns, name);
  });
  return found != objects.end() && found->ns() == ns && found->name() == name ? &*found : nullptr;
}

void list_secrets(ControlPlaneLister& lister, const DoctorOptions& options, const Objects& clusters,
                  Snapshot& snapshot) {
  std::set<std::string> credential_namespaces{k_cluster_namespace};
  for (const Object& cluster : clusters) {
    if (options.covers(cluster.name())) {
      credential_namespaces.insert(cluster.text("spec.secretRef.namespace"));
      credential_namespaces.insert(cluster.text("spec.impersonatorSecretRef.namespace"));
    }
  }
  credential_namespaces.erase("");
  const auto keep = [&](const std::optional<Objects>& secrets) {
    for (const Object& secret : secrets.value_or(Objects())) {
      snapshot.secrets.emplace(object_key(secret.ns(), secret.name()), secret);
    }
    return secrets.has_value();
  };
  if (credential_namespaces.size() > k_most_secret_lists) {
    if (keep(lister.list({kinds::k_secret}, ReadMode::once, "Secrets"))) {
      snapshot.secret_namespaces.insert(credential_namespaces.begin(), credential_namespaces.end());
    }
  } else {
    for (const std::string& ns : credential_namespaces) {
      if (keep(lister.list({kinds::k_secret, ns}, ReadMode::once, "Secrets in " + ns))) {
        snapshot.secret_namespaces.insert(ns);
      }
    }
    keep(lister.list({.type = kinds::k_secret, .label_selector = k_system_label}, ReadMode::once,
                     "Karmada's Secrets in other namespaces"));
  }
  if (options.name.empty()) {
    const Query tokens{.type = kinds::k_secret,
                       .ns = "kube-system",
                       .field_selector = "type=bootstrap.kubernetes.io/token"};
    snapshot.bootstrap_tokens =
        lister.list(tokens, ReadMode::once, "bootstrap tokens").value_or(Objects());
  }
}

/// Returns the name of the member that `--cluster-kubeconfig` is for. If the user gave no name, the
/// member is found by its cluster ID.
Required<std::string> identify_member(View& view, const DoctorOptions& options,
                                      const Objects& clusters) {
  if (!options.member || !options.name.empty()) {
    return options.name;
  }
  const Endpoint endpoint{k_member_kubeconfig_flag};
  view.connect(endpoint, *options.member);
  const auto system = view.get_within(endpoint, k_kube_system, options.member_timeout);
  if (system.is_unknown()) {
    return system.unknown();
  }
  for (const Object& cluster : clusters) {
    if (system.is_present() && member_id_of(cluster) == system->uid()) {
      return cluster.name();
    }
  }
  return Unknown{
      {.cluster = endpoint.cluster,
       .cause = "it points to a cluster that is not attached to this control plane",
       .next = "check --cluster-context; for a former member, give the NAME that it had"}};
}

void index_manifests(Snapshot& snapshot) {
  for (const Object& work : snapshot.works.value_or(Objects())) {
    for (const Json* manifest : items_at(work.json(), "spec.workload.manifests")) {
      snapshot.manifests.insert(manifest_key(cluster_of_work(work.ns()), text_at(*manifest, "kind"),
                                             text_at(*manifest, "metadata.namespace"),
                                             text_at(*manifest, "metadata.name")));
    }
  }
}

}  // namespace

std::optional<Objects> ControlPlaneLister::list(const Query& query, ReadMode read_mode,
                                                const std::string& what) {
  const auto objects = view.list(k_control_plane, query, read_mode);
  if (objects.has_failed()) {
    const ResourceType& type = query.type;
    const std::string resource = type.group().empty() ? type.plural : resource_key(type);
    const std::string where = query.ns.empty() ? "-A" : "--namespace=" + query.ns;
    gaps.push_back(unknown_finding(
        k_control_plane.cluster, what, objects.unknown().error,
        hints::kubectl(k_control_plane.cluster, {"auth", "can-i", "list", resource, where})));
  }
  return objects.is_present() ? std::optional(*objects) : std::nullopt;
}

const Cluster* Snapshot::cluster(const std::string& name) const {
  const auto found = std::partition_point(fleet.begin(), fleet.end(),
                                          [&](const Cluster& one) { return one.name < name; });
  return found != fleet.end() && found->name == name ? &*found : nullptr;
}

const Object* Snapshot::lease(const std::string& ns, const std::string& name) const {
  return leases ? find_listed(*leases, ns, name) : nullptr;
}

bool Snapshot::has_execution_namespace(const std::string& cluster) const {
  return namespaces && find_listed(*namespaces, "", execution_namespace(cluster)) != nullptr;
}

bool Snapshot::has_unused_invitation(const std::string& name) const {
  return invitations.contains(name) && cluster(name) == nullptr &&
         lease(k_system_namespace, agent_lease_name(name)) == nullptr;
}

Observed<Object> Snapshot::secret(const ObjectRef& ref) const {
  if (const auto found = secrets.find(object_key(ref.ns, ref.name)); found != secrets.end()) {
    return found->second;
  }
  if (secret_namespaces.contains(ref.ns)) {
    return Absent();
  }
  return Unknown{{.cause = describe(ref) + " cannot be read on the control plane"}};
}

Objects Snapshot::works_of(const std::string& cluster) const {
  if (!works) {
    return {};
  }
  const std::string ns = execution_namespace(cluster);
  const auto first = std::partition_point(works->begin(), works->end(),
                                          [&](const Object& work) { return work.ns() < ns; });
  return {first, std::partition_point(first, works->end(),
                                      [&](const Object& work) { return work.ns() == ns; })};
}

bool Snapshot::has_work_for(const std::string& cluster, const std::string& kind,
                            const Object& object) const {
  return manifests.contains(manifest_key(cluster, kind, object.ns(), object.name()));
}

void FleetSubset::add(const Binding& binding) {
  const Json& placement = at(binding.object.json(), "spec.placement");
  for (const ClusterAffinity& affinity : read_placement(placement).affinities) {
    m_includes_all = m_includes_all || (affinity.cluster_names.empty() && !placement.is_null());
    m_names.insert(affinity.cluster_names.begin(), affinity.cluster_names.end());
  }
  for (const std::string& name : k_bindings_by_cluster.keys(binding.object)) {
    add(name);
  }
}

std::optional<Fleet> FleetSubset::select_from(const Snapshot& snapshot) const {
  if (m_includes_all) {
    return std::nullopt;
  }
  Fleet fleet;
  for (const std::string& name : m_names) {
    if (const Cluster* cluster = snapshot.cluster(name)) {
      fleet.push_back(*cluster);
    }
  }
  return fleet;
}

Plan take_snapshot(View& view, const DoctorOptions& options, std::optional<Snapshot>& snapshot) {
  snapshot.reset();
  const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, ReadMode::sampled);
  if (clusters.is_unknown()) {
    return Plan().require(explain_control_plane_failure(clusters.unknown()));
  }
  // Karmada's kinds are read through informers, which the second run of the checks and the
  // controller logic that the checks call can then share.
  Snapshot result;
  ControlPlaneLister lister{view, result.gaps};
  const std::string execution_ns = options.name.empty() ? "" : execution_namespace(options.name);
  result.works = lister.list({kinds::k_work, execution_ns}, ReadMode::sampled, "Works");
  const auto local = lister.list({kinds::k_binding}, ReadMode::sampled, "ResourceBindings");
  const auto global =
      lister.list({kinds::k_cluster_binding}, ReadMode::sampled, "ClusterResourceBindings");
  result.namespaces = lister.list({kinds::k_namespace}, ReadMode::once, "Namespaces");
  result.leases = lister.list({kinds::k_lease}, ReadMode::once, "Leases");
  list_secrets(lister, options, *clusters, result);
  for (const ResourceType& type : {kinds::k_cluster_role, kinds::k_cluster_role_binding,
                                   kinds::k_role, kinds::k_role_binding}) {
    const auto rbac_objects =
        lister.list({.type = type, .metadata_only = true}, ReadMode::once, type.kind + "s");
    for (const Object& rbac_object : rbac_objects.value_or(Objects())) {
      result.rbac_objects.push_back({type, rbac_object});
      if (const auto invitation = read_invitation(rbac_object)) {
        result.invitations[cluster_of_agent_rbac(rbac_object)] = *invitation;
      }
    }
    result.knows_invitations |= type == kinds::k_cluster_role && rbac_objects.has_value();
  }
  const auto id = cluster_id(view, k_control_plane);
  const auto given = identify_member(view, options, *clusters);
  if (given.is_unknown()) {
    return Plan().require(given.unknown());
  }
  if (view.has_pending_reads()) {
    return {};
  }

  result.given_member = *given;
  result.now = view.server_time(k_control_plane);
  if (id.is_present()) {
    result.control_plane_id = *id;
  } else {
    result.gaps.push_back(
        unknown_finding(k_control_plane.cluster, "its ID", id.unknown().error,
                        hints::kubectl(k_control_plane.cluster,
                                       {"auth", "can-i", "get", "namespace/kube-system"})));
  }
  for (const Object& cluster : *clusters) {
    result.fleet.push_back(read_cluster(cluster));
  }
  if (local && global) {
    result.bindings.emplace();
    for (const Objects* objects : {&*local, &*global}) {
      std::transform(objects->begin(), objects->end(), std::back_inserter(*result.bindings),
                     read_binding);
    }
  }
  index_manifests(result);
  result.orphan_works = find_orphan_works(result);
  snapshot = std::move(result);
  return {};
}

std::string describe_first_manifest(const Object& work) {
  const auto manifest = first_manifest(work);
  return manifest ? describe_manifest(*manifest) : "nothing";
}

}  // namespace core
