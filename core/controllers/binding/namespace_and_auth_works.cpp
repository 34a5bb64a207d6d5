#include "core/controllers/binding/namespace_and_auth_works.hpp"

#include <map>
#include <set>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/binding/recreation_delay.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/engine/plan/events.hpp"
#include "core/helper/rbac.hpp"
#include "core/overrides/overrides.hpp"
#include "core/works/desired_work.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::texts_at;

constexpr const char* k_every_cluster = "*";

/// Creates or updates the Work, unless the cluster accepts no Works now.
Plan ensure_unbound_work(View& view, const Cluster& cluster, const DesiredWork& desired,
                         const char* reason) {
  const auto is_accepting = accepts_works(view, cluster);
  const auto work = view.get(k_control_plane, desired.ref(), ReadMode::watch_all);
  if (const Unknown* unknown = first_unknown(is_accepting, work)) {
    return Plan::awaiting(*unknown);
  }
  if (!*is_accepting) {
    return {};
  }
  if (auto delay = delay_recreation(view, cluster, desired.ref(), work)) {
    return *delay;
  }
  // If a policy propagates the same object, the Work belongs to that binding and is left alone.
  if (work.is_present() && (work->is_terminating() || work->has_finalizer(k_detach_finalizer) ||
                            !work->label(k_cluster_binding_id_label).empty())) {
    return {};
  }
  const auto step = create_or_update_work(desired, work.is_present() ? &*work : nullptr, reason);
  return step ? Plan::of(*step) : Plan();
}

/// The names of the clusters whose proxy the ClusterRole grants access to. `k_every_cluster` stands
/// for all of them.
std::vector<std::string> clusters_proxied(const Object& role) {
  std::vector<std::string> clusters;
  for (const Json* rule : items_at(role.json(), "rules")) {
    const auto covers = [&](const char* field, const char* value) {
      const auto listed = texts_at(*rule, field);
      return kubeio::contains(listed, "*") || kubeio::contains(listed, value);
    };
    auto names = texts_at(*rule, "resourceNames");
    const bool by_name =
        covers("apiGroups", "cluster.karmada.io") && covers("resources", "clusters/proxy");
    if ((by_name && names.empty()) ||
        (covers("apiGroups", "search.karmada.io") && covers("resources", "proxying/proxy"))) {
      clusters.emplace_back(k_every_cluster);
    } else if (by_name) {
      std::erase(names, k_every_cluster);  // In `resourceNames`, "*" is not a wildcard.
      clusters.insert(clusters.end(), names.begin(), names.end());
    }
  }
  return clusters;
}

const Index k_roles_by_cluster{"roles by proxied cluster", clusters_proxied};
const Index k_grants_by_role{"role bindings by role", [](const Object& grant) {
                               return std::vector{grant.text("roleRef.name")};
                             }};

/// The names of RBAC subjects, by their kind: User, Group or ServiceAccount.
using Subjects = std::map<std::string, std::set<std::string>>;

/// The subjects that a ClusterRoleBinding allows to use the cluster's proxy.
Required<Subjects> proxy_users(View& view, const std::string& cluster) {
  Subjects subjects;
  for (const std::string& key : {cluster, std::string(k_every_cluster)}) {
    const auto roles =
        view.lookup(k_control_plane, {kinds::k_cluster_role}, k_roles_by_cluster, key);
    if (roles.is_unknown()) {
      return roles.unknown();
    }
    for (const Object& role : *roles) {
      const auto grants = view.lookup(k_control_plane, {kinds::k_cluster_role_binding},
                                      k_grants_by_role, role.name());
      if (grants.is_unknown()) {
        return grants.unknown();
      }
      for (const Object& grant : *grants) {
        for (const Json* subject : items_at(grant.json(), "subjects")) {
          subjects[text_at(*subject, "kind")].insert(text_at(*subject, "name"));
        }
      }
    }
  }
  return subjects;
}

/// The ClusterRole that allows impersonating the subjects.
Json impersonator_role(const Subjects& subjects) {
  Json body = system_object("", k_impersonator).json();
  body["rules"] = nullptr;
  for (const auto& [kind, resource] :
       {std::pair{"User", "users"}, {"ServiceAccount", "serviceaccounts"}, {"Group", "groups"}}) {
    if (subjects.contains(kind)) {
      body["rules"].push_back({{"verbs", Json::array({"impersonate"})},
                               {"apiGroups", Json::array({""})},
                               {"resources", Json::array({resource})},
                               {"resourceNames", subjects.at(kind)}});
    }
  }
  return body;
}

Plan ensure_impersonator_work(View& view, const Cluster& cluster, const ResourceType& type,
                              Json manifest) {
  manifest.update({{"apiVersion", type.api_version}, {"kind", type.kind}});
  return ensure_unbound_work(
      view, cluster,
      {.cluster = cluster.name, .resource = Object(std::move(manifest)), .owner = cluster.object},
      "the impersonator ServiceAccount must be able to impersonate the users of the "
      "cluster's proxy");
}

}  // namespace

bool is_auto_propagated(const Object& ns) {
  return ns.name() != "default" && is_propagated_namespace(ns.name()) && !ns.is_terminating() &&
         kubeio::lower_case(ns.label(k_skip_propagation_label)) != "true";
}

Plan reconcile_namespace_works(View& view, const ObjectRef& ns) {
  const auto seen = view.get(k_control_plane, ns, ReadMode::watch_all);
  if (!seen.is_present() || !is_auto_propagated(*seen)) {
    return seen.is_unknown() ? Plan::awaiting(seen.unknown()) : Plan();
  }
  const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, k_cluster_config_changed);
  const auto policies = read_overrides(view, "");
  if (const Unknown* unknown = first_unknown(clusters, policies)) {
    return Plan::awaiting(*unknown);
  }
  Plan plan;
  for (const Object& object : *clusters) {
    const Cluster cluster = read_cluster(object);
    Json manifest = seen->json();
    const auto applied = apply_overrides(manifest, *policies, cluster);
    if (!applied) {
      plan.events.push_back(event_step(
          kinds::k_namespace, *seen,
          {"SyncWorkFailed", cluster.name + ": " + applied.error().cause, true}, view.now()));
      continue;
    }
    plan.merge(ensure_unbound_work(view, cluster,
                                   {.cluster = cluster.name,
                                    .resource = Object(std::move(manifest)),
                                    .annotations = *applied,
                                    .owner = *seen},
                                   "every cluster gets the namespace"));
  }
  return plan;
}

Plan reconcile_impersonator_works(View& view, const ObjectRef& cluster) {
  const auto seen = watch_cluster(view, cluster.name);
  if (!seen.is_present() || !(*seen)->impersonator_secret) {
    return seen.is_unknown() ? Plan::awaiting(seen.unknown()) : Plan();
  }
  const Cluster& member = **seen;
  const auto subjects = proxy_users(view, cluster.name);
  if (subjects.is_unknown()) {
    return Plan::awaiting(subjects.unknown());
  }
  const Object grant =
      account_binding(k_impersonator, member.impersonator_secret->ns, k_impersonator);
  Plan plan =
      ensure_impersonator_work(view, member, kinds::k_cluster_role, impersonator_role(*subjects));
  return plan.merge(
      ensure_impersonator_work(view, member, kinds::k_cluster_role_binding, grant.json()));
}

}  // namespace core
