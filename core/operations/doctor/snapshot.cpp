#include "core/operations/doctor/snapshot.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/works/desired_work.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::text_at;

/// If the members' credentials are spread over more namespaces than this, one list of all Secrets
/// is cheaper than a list for each namespace.
constexpr std::size_t k_most_secret_lists = 20;

std::string manifest_key(const std::string& cluster, const std::string& kind, const std::string& ns,
                         const std::string& name) {
  return cluster + ' ' + kind + ' ' + object_key(ns, name);
}

/// Lists objects on the control plane, and adds a finding to `gaps` for each list that fails.
struct Enumerator {
  View& view;
  Findings gaps;

  std::optional<Objects> list(const Query& query, Keep keep, const std::string& what) {
    const auto objects = view.list(k_hub, query, keep);
    if (objects.has_failed()) {
      const std::string where = query.ns.empty() ? "-A" : "--namespace=" + query.ns;
      const std::string group = query.type.group();
      gaps.push_back(unknown_finding(
          k_hub.cluster, what, objects.unknown().error,
          hints::kubectl(k_hub.cluster,
                         {"auth", "can-i", "list",
                          query.type.plural + (group.empty() ? "" : "." + group), where})));
    }
    return objects.is_present() ? std::optional(*objects) : std::nullopt;
  }
};

void count_secrets(Enumerator& lists, const DoctorOptions& options, const Objects& clusters,
                   Census& census) {
  std::set<std::string> homes{k_cluster_namespace};
  for (const Object& cluster : clusters) {
    if (options.covers(cluster.name())) {
      homes.insert(cluster.text("spec.secretRef.namespace"));
      homes.insert(cluster.text("spec.impersonatorSecretRef.namespace"));
    }
  }
  homes.erase("");
  const auto keep = [&](const std::optional<Objects>& secrets) {
    for (const Object& secret : secrets.value_or(Objects())) {
      census.secrets.emplace(object_key(secret.ns(), secret.name()), secret);
    }
    return secrets.has_value();
  };
  if (homes.size() > k_most_secret_lists) {
    if (keep(lists.list({kinds::k_secret}, Keep::once, "Secrets"))) {
      census.secret_namespaces.insert(homes.begin(), homes.end());
    }
  } else {
    for (const std::string& ns : homes) {
      if (keep(lists.list({kinds::k_secret, ns}, Keep::once, "Secrets in " + ns))) {
        census.secret_namespaces.insert(ns);
      }
    }
    keep(lists.list({.type = kinds::k_secret, .label_selector = k_system_label}, Keep::once,
                    "Karmada's Secrets in other namespaces"));
  }
  if (options.name.empty()) {
    census.bootstrap_tokens = lists
                                  .list({.type = kinds::k_secret,
                                         .ns = "kube-system",
                                         .field_selector = "type=bootstrap.kubernetes.io/token"},
                                        Keep::once, "bootstrap tokens")
                                  .value_or(Objects());
  }
}

/// Returns the name of the member that `--cluster-kubeconfig` is for. If the user gave no name, the
/// member is found by its cluster ID.
Observed<std::string> identify_member(View& view, const DoctorOptions& options,
                                      const Objects& clusters) {
  if (!options.member || !options.name.empty()) {
    return options.name;
  }
  const Site site{"--cluster-kubeconfig"};
  view.connect(site, *options.member);
  const auto system =
      view.get_within(site, {kinds::k_namespace, "", "kube-system"}, options.member_patience);
  if (system.is_unknown()) {
    return system.unknown();
  }
  for (const Object& cluster : clusters) {
    if (system.is_present() && member_id_of(cluster) == system->uid()) {
      return cluster.name();
    }
  }
  return Unknown{
      {.cluster = site.cluster,
       .cause = "it points to a cluster that is not attached to this control plane",
       .next = "check --cluster-context; for a former member, give the NAME that it had"}};
}

void index_manifests(Census& census) {
  for (const Object& work : census.works.value_or(Objects())) {
    for (const Json* manifest : kubeio::items_at(work.json(), "spec.workload.manifests")) {
      census.manifests.insert(manifest_key(cluster_of_work(work.ns()), text_at(*manifest, "kind"),
                                           text_at(*manifest, "metadata.namespace"),
                                           text_at(*manifest, "metadata.name")));
    }
  }
}

}  // namespace

const Cluster* Census::cluster(const std::string& name) const {
  const auto found = std::partition_point(fleet.begin(), fleet.end(),
                                          [&](const Cluster& one) { return one.name < name; });
  return found != fleet.end() && found->name == name ? &*found : nullptr;
}

const Object* Census::lease(const std::string& ns, const std::string& name) const {
  if (!leases) {
    return nullptr;
  }
  const auto found = std::partition_point(leases->begin(), leases->end(), [&](const Object& one) {
    return std::tie(one.ns(), one.name()) < std::tie(ns, name);
  });
  return found != leases->end() && found->ns() == ns && found->name() == name ? &*found : nullptr;
}

Observed<Object> Census::secret(const ObjectRef& ref) const {
  if (const auto found = secrets.find(object_key(ref.ns, ref.name)); found != secrets.end()) {
    return found->second;
  }
  if (secret_namespaces.contains(ref.ns)) {
    return Absent();
  }
  return Unknown{{.cause = describe(ref) + " cannot be read on the control plane"}};
}

Objects Census::works_of(const std::string& cluster) const {
  if (!works) {
    return {};
  }
  const std::string ns = execution_namespace(cluster);
  const auto first = std::partition_point(works->begin(), works->end(),
                                          [&](const Object& work) { return work.ns() < ns; });
  return {first, std::partition_point(first, works->end(),
                                      [&](const Object& work) { return work.ns() == ns; })};
}

bool Census::has_work_for(const std::string& cluster, const std::string& kind,
                          const Object& object) const {
  return manifests.contains(manifest_key(cluster, kind, object.ns(), object.name()));
}

void FleetPart::add(const Binding& binding) {
  const Json& placement = kubeio::at(binding.object.json(), "spec.placement");
  for (const Affinity& affinity : read_placement(placement).affinities) {
    m_is_whole = m_is_whole || (affinity.cluster_names.empty() && !placement.is_null());
    m_names.insert(affinity.cluster_names.begin(), affinity.cluster_names.end());
  }
  for (const std::string& name : k_bindings_by_cluster.keys(binding.object)) {
    add(name);
  }
}

std::optional<Fleet> FleetPart::among(const Census& census) const {
  if (m_is_whole) {
    return std::nullopt;
  }
  Fleet fleet;
  for (const std::string& name : m_names) {
    if (const Cluster* cluster = census.cluster(name)) {
      fleet.push_back(*cluster);
    }
  }
  return fleet;
}

Plan take_census(View& view, const DoctorOptions& options, std::optional<Census>& census) {
  census.reset();
  const auto clusters = view.list(k_hub, {kinds::k_cluster}, Keep::sampled);
  if (clusters.is_unknown()) {
    return Plan().require(explain_hub_failure(clusters.unknown()));
  }
  // Karmada's kinds are read through informers, which the second run of the checks and the
  // controller logic that the checks call can then share.
  Enumerator lists{view};
  Census counted;
  const std::string home = options.name.empty() ? "" : execution_namespace(options.name);
  counted.works = lists.list({kinds::k_work, home}, Keep::sampled, "Works");
  const auto local = lists.list({kinds::k_binding}, Keep::sampled, "ResourceBindings");
  const auto global =
      lists.list({kinds::k_cluster_binding}, Keep::sampled, "ClusterResourceBindings");
  const auto namespaces = lists.list({kinds::k_namespace}, Keep::once, "Namespaces");
  counted.leases = lists.list({kinds::k_lease}, Keep::once, "Leases");
  count_secrets(lists, options, *clusters, counted);
  for (const ResourceType& type : {kinds::k_cluster_role, kinds::k_cluster_role_binding,
                                   kinds::k_role, kinds::k_role_binding}) {
    const auto grants =
        lists.list({.type = type, .metadata_only = true}, Keep::once, type.kind + "s");
    for (const Object& grant : grants.value_or(Objects())) {
      counted.grants.emplace_back(type, grant);
    }
  }
  const auto id = cluster_id(view, k_hub);
  const auto given = identify_member(view, options, *clusters);
  if (given.is_unknown()) {
    return Plan().require(given.unknown());
  }
  if (view.has_unanswered()) {
    return {};
  }

  counted.given_member = *given;
  counted.now = view.server_time(k_hub);
  counted.gaps = std::move(lists.gaps);
  if (id.is_present()) {
    counted.hub_id = *id;
  } else {
    counted.gaps.push_back(unknown_finding(
        k_hub.cluster, "its ID", id.unknown().error,
        hints::kubectl(k_hub.cluster, {"auth", "can-i", "get", "namespace/kube-system"})));
  }
  for (const Object& cluster : *clusters) {
    counted.fleet.push_back(read_cluster(cluster));
  }
  if (local && global) {
    counted.bindings.emplace();
    for (const Objects* objects : {&*local, &*global}) {
      std::transform(objects->begin(), objects->end(), std::back_inserter(*counted.bindings),
                     read_binding);
    }
  }
  if (namespaces) {
    counted.namespaces.emplace();
    for (const Object& ns : *namespaces) {
      counted.namespaces->emplace(ns.name(), ns);
    }
  }
  index_manifests(counted);
  counted.orphan_works = find_orphan_works(counted);
  census = std::move(counted);
  return {};
}

std::string cargo_of(const Object& work) {
  const auto manifests = kubeio::items_at(work.json(), "spec.workload.manifests");
  if (manifests.empty()) {
    return "nothing";
  }
  const Json& first = *manifests.front();
  return describe_template({.kind = text_at(first, "kind"),
                            .ns = text_at(first, "metadata.namespace"),
                            .name = text_at(first, "metadata.name")});
}

}  // namespace core
