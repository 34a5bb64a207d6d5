#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/election/leases.hpp"
#include "core/engine/cache/query.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/owned_objects.hpp"
#include "core/operations/doctor/checks.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// How long a new agent may take to create its Cluster. `register` creates the agent's roles first,
/// and pulling the agent's image may be slow.
constexpr Duration k_registration_time = 10min;

/// The objects that are left on the control plane for one cluster name.
struct ClusterLeftovers {
  std::vector<TypedObject> credentials;
  std::vector<ObjectRef> leases;
  bool has_rbac = false;
  bool has_live_agent = false;
};

/// Returns the part of `text` between `prefix` and `suffix`, or an empty string if there is none.
std::string name_between(std::string_view text, std::string_view prefix, std::string_view suffix) {
  const std::size_t affixes = prefix.size() + suffix.size();
  return text.size() > affixes && text.starts_with(prefix) && text.ends_with(suffix)
             ? std::string(text.substr(prefix.size(), text.size() - affixes))
             : "";
}

bool holds_member_token(const Object& secret) {
  const bool looks_like_credential =
      secret.ns() == k_cluster_namespace &&
      (!secret.secret_data("caBundle").empty() || secret.name().ends_with("-impersonator"));
  return !secret.secret_data("token").empty() &&
         secret.text("type") != "kubernetes.io/service-account-token" &&
         (is_stored_credential(secret) || looks_like_credential);
}

void find_secrets(const Snapshot& snapshot, std::map<std::string, ClusterLeftovers>& all) {
  std::unordered_set<std::string> used;
  for (const Cluster& cluster : snapshot.fleet) {
    for (const auto& ref : {cluster.secret, cluster.impersonator_secret}) {
      if (ref) {
        used.insert(object_key(ref->ns, ref->name));
      }
    }
  }
  for (const auto& [key, secret] : snapshot.secrets) {
    const std::string stem = name_between(secret.name(), "", "-impersonator");
    const std::string& name = stem.empty() ? secret.name() : stem;
    if (!used.contains(key) && !secret.is_terminating() && holds_member_token(secret) &&
        snapshot.cluster(name) == nullptr && snapshot.cluster(secret.name()) == nullptr) {
      all[name].credentials.push_back({kinds::k_secret, secret});
    }
  }
}

std::map<std::string, ClusterLeftovers> find_leftovers_by_name(const Snapshot& snapshot) {
  const auto is_former_agent = [&](const std::string& name) {
    const Cluster* cluster = snapshot.cluster(name);
    return !name.empty() && (cluster == nullptr || cluster->mode == SyncMode::push);
  };
  std::map<std::string, ClusterLeftovers> all;
  find_secrets(snapshot, all);
  for (const auto& [type, rbac_object] : snapshot.rbac_objects) {
    if (const std::string name = cluster_of_agent_rbac(rbac_object); is_former_agent(name)) {
      all[name].credentials.push_back({type, rbac_object});
      all[name].has_rbac = true;
    }
  }
  for (const Object& lease : snapshot.leases.value_or(Objects())) {
    const std::string name = name_between(lease.name(), agent_lease_name(""), "");
    if (is_former_agent(name)) {
      all[name].leases.push_back(lease.ref(kinds::k_lease));
      all[name].has_live_agent |= is_held_at(lease, snapshot.now);
    }
  }
  return all;
}

/// Deletes the leftover credentials, unless a cluster of that name has been attached since the
/// check. `cluster_uid` is the UID of the Cluster that the check saw, or empty if it saw none.
Plan delete_leftover_credentials(View& view, const OwnedObjects& owned,
                                 const std::string& cluster_uid) {
  const auto cluster =
      view.get(k_control_plane, {kinds::k_cluster, "", owned.attachment.cluster}, ReadMode::watch);
  if (cluster.is_unknown()) {
    return Plan().require(cluster.unknown());
  }
  return cluster.is_present() && cluster->uid() != cluster_uid ? Plan()
                                                               : delete_or_release(view, owned);
}

/// Whether an agent may still be about to create a Cluster of this name.
bool may_be_registering(const Snapshot& snapshot, const ClusterLeftovers& leftovers) {
  const auto is_new = [&](const TypedObject& item) {
    return snapshot.now - item.object.meta().created < k_registration_time;
  };
  const bool is_starting =
      leftovers.has_rbac && leftovers.leases.empty() &&
      std::any_of(leftovers.credentials.begin(), leftovers.credentials.end(), is_new);
  return !snapshot.leases || leftovers.has_live_agent || is_starting;
}

/// Deletes an execution namespace if it still has no Cluster and contains no Work.
Plan delete_execution_namespace(View& view, const std::string& name) {
  const ObjectRef ref = execution_namespace_ref(name);
  const auto cluster = view.get(k_control_plane, {kinds::k_cluster, "", name}, ReadMode::watch);
  const auto ns = view.get(k_control_plane, ref, ReadMode::once);
  const auto works = view.list(k_control_plane, {kinds::k_work, ref.name}, ReadMode::watch);
  if (const Unknown* unknown = first_unknown(cluster, ns, works)) {
    return Plan().require(*unknown);
  }
  if (cluster.is_present() || ns.is_absent() || ns->is_terminating() || !works->empty()) {
    return {};
  }
  return Plan::of(steps::remove(k_control_plane, kinds::k_namespace, *ns,
                                "it has no Cluster, and holds no Work"));
}

Finding leftover_namespace_finding(const Snapshot& snapshot, const std::string& name,
                                   const ClusterLeftovers& leftovers) {
  const bool is_empty = snapshot.works && snapshot.works_of(name).empty();
  const std::string execution_ns = execution_namespace(name);
  Finding finding{checks::k_leftover_namespace, name, "Namespace " + execution_ns,
                  is_empty ? "no Cluster has this name"
                           : "no Cluster has this name, and a new member with this name would "
                             "receive the Works in the namespace",
                  hints::detach(name, leftovers.has_rbac ? SyncMode::pull : SyncMode::push)};
  // Unless the ClusterRoles could be listed, the namespace may be an invitation's.
  if (is_empty && snapshot.knows_invitations && !may_be_registering(snapshot, leftovers)) {
    finding.remedy = hints::musterctl({"doctor", name, "--fix"});
    finding.fix = Fix{"Removing " + execution_ns,
                      [name](View& view) { return delete_execution_namespace(view, name); }};
  }
  return finding;
}

Finding credentials_finding(const Snapshot& snapshot, const std::string& name,
                            const ClusterLeftovers& leftovers) {
  const Cluster* successor = snapshot.cluster(name);
  OwnedObjects owned{k_control_plane, {snapshot.control_plane_id, name}};
  std::vector<std::string> names;
  Hint deletions;
  bool is_removable = !snapshot.control_plane_id.empty() && snapshot.knows_invitations &&
                      (successor != nullptr || !may_be_registering(snapshot, leftovers));
  for (const auto& [type, object] : leftovers.credentials) {
    owned.add(object.ref(type));
    names.push_back(describe(object.ref(type)));
    deletions += (deletions.empty() ? "" : " && ") +
                 hints::kubectl(k_control_plane.cluster, "delete", object.ref(type));
    is_removable = is_removable && disposition_of(object, owned.attachment) == Disposition::remove;
  }
  Finding finding{checks::k_leftover_credentials, name, "credentials on the control plane",
                  fmt::format("no {}Cluster has this name, and these remain: {}{}",
                              successor != nullptr ? "pull " : "", kubeio::join(names, ", "),
                              leftovers.has_live_agent ? "; its agent is still running" : ""),
                  deletions};
  if (is_removable) {
    for (const ObjectRef& lease : leftovers.leases) {
      owned.add(lease);
    }
    finding.remedy = hints::musterctl({"doctor", name, "--fix"});
    finding.fix = Fix{"Removing the credentials of " + name,
                      [owned, uid = successor != nullptr ? successor->object.uid() : ""](
                          View& view) { return delete_leftover_credentials(view, owned, uid); }};
  } else if (leftovers.has_rbac && successor == nullptr) {
    finding.remedy = hints::detach(name, SyncMode::pull);
  }
  return finding;
}

}  // namespace

std::string cluster_of_agent_rbac(const Object& rbac_object) {
  for (const char* suffix : {":agent", ":agent-secret", ":agent-work"}) {
    if (std::string name = name_between(rbac_object.name(), "system:karmada:", suffix);
        !name.empty()) {
      return name;
    }
  }
  return "";
}

void check_leftovers(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings) {
  auto all = find_leftovers_by_name(snapshot);
  for (const auto& [name, leftovers] : all) {
    if (!options.covers(name) || snapshot.has_unused_invitation(name)) {
      continue;
    }
    if (!leftovers.credentials.empty()) {
      findings.push_back(credentials_finding(snapshot, name, leftovers));
      continue;
    }
    for (const ObjectRef& lease : leftovers.leases) {
      findings.push_back({checks::k_leftover_lease, name, describe(lease),
                          "no pull Cluster has this name",
                          hints::kubectl(k_control_plane.cluster, "delete", lease)});
    }
  }
  for (const Object& ns : snapshot.namespaces.value_or(Objects())) {
    const std::string name = cluster_of_work(ns.name());
    if (!name.empty() && options.covers(name) && !ns.is_terminating() &&
        snapshot.cluster(name) == nullptr && !snapshot.has_unused_invitation(name)) {
      findings.push_back(leftover_namespace_finding(snapshot, name, all[name]));
    }
  }
}

}  // namespace core
