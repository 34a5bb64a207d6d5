#include "core/controllers/binding/namespace_and_auth_works.hpp"

#include <map>
#include <set>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/controllers/execution/recreation_delay.hpp"
#include "core/engine/plan/events.hpp"
#include "core/overrides/overrides.hpp"
#include "core/works/desired_work.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::items_at;
using kubeio::text_at;
using kubeio::texts_at;

constexpr const char* k_every_cluster = "*";

/// Creates or updates the Work, unless the cluster accepts no Works now.
Plan ensure_unbound_work(View& view, const Cluster& cluster, const DesiredWork& desired,
                         const char* reason) {
  const auto is_accepting = accepts_works(view, cluster);
  const auto work = view.get(k_control_plane, desired.ref(), ReadMode::watch_all);
  if (is_accepting.is_unknown() || work.is_unknown()) {
    return Plan::awaiting(is_accepting.is_unknown() ? is_accepting.unknown() : work.unknown());
  }
  if (auto delay =
          *is_accepting ? delay_recreation(view, cluster, desired.ref(), work) : std::nullopt) {
    return *delay;
  }
  // If a policy propagates the same object, the Work belongs to that binding and is left alone.
  if (!*is_accepting ||
      (work.is_present() && (work->is_terminating() || work->has_finalizer(k_detach_finalizer) ||
                             !work->label(k_cluster_binding_id_label).empty()))) {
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
Observed<Subjects> proxy_users(View& view, const std::string& cluster) {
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

Json impersonator_object(const ResourceType& type) {
  return {{"apiVersion", type.api_version},
          {"kind", type.kind},
          {"metadata", {{"name", k_impersonator}, {"labels", {{k_system_label, "true"}}}}}};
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
  if (clusters.is_unknown() || policies.is_unknown()) {
    return Plan::awaiting(clusters.is_unknown() ? clusters.unknown() : policies.unknown());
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
  Json role = impersonator_object(kinds::k_cluster_role);
  role["rules"] = nullptr;
  for (const auto& [kind, resource] :
       {std::pair{"User", "users"}, {"ServiceAccount", "serviceaccounts"}, {"Group", "groups"}}) {
    if (subjects->contains(kind)) {
      role["rules"].push_back({{"verbs", Json::array({"impersonate"})},
                               {"apiGroups", Json::array({""})},
                               {"resources", Json::array({resource})},
                               {"resourceNames", subjects->at(kind)}});
    }
  }
  Json grant = impersonator_object(kinds::k_cluster_role_binding);
  grant["subjects"].push_back({{"kind", "ServiceAccount"},
                               {"namespace", member.impersonator_secret->ns},
                               {"name", k_impersonator}});
  grant["roleRef"] = {{"apiGroup", kinds::k_cluster_role.group()},
                      {"kind", kinds::k_cluster_role.kind},
                      {"name", k_impersonator}};
  Plan plan;
  for (const Json* manifest : {&role, &grant}) {
    plan.merge(ensure_unbound_work(
        view, member,
        {.cluster = member.name, .resource = Object(*manifest), .owner = member.object},
        "the impersonator ServiceAccount must be able to impersonate the users of the "
        "cluster's proxy"));
  }
  return plan;
}

}  // namespace core
