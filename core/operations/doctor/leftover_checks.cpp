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
#include "core/works/desired_work.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// How long a new agent may take to create its Cluster. `register` creates the agent's roles first,
/// and pulling the agent's image may be slow.
constexpr Duration k_registration_time = 10min;

/// The objects that are left on the control plane for one cluster name.
struct Remains {
  std::vector<std::pair<ResourceType, Object>> credentials;
  std::vector<ObjectRef> leases;
  bool has_grants = false;
  bool has_live_agent = false;
};

/// Returns the part of `text` between `prefix` and `suffix`, or an empty string if there is none.
std::string name_between(std::string_view text, std::string_view prefix, std::string_view suffix) {
  const std::size_t affixes = prefix.size() + suffix.size();
  return text.size() > affixes && text.starts_with(prefix) && text.ends_with(suffix)
             ? std::string(text.substr(prefix.size(), text.size() - affixes))
             : "";
}

/// Returns the cluster whose agent an RBAC object is named after, or an empty string.
std::string grantee_of(const Object& grant) {
  for (const char* suffix : {":agent", ":agent-secret", ":agent-work"}) {
    if (std::string name = name_between(grant.name(), "system:karmada:", suffix); !name.empty()) {
      return name;
    }
  }
  return "";
}

bool holds_member_token(const Object& secret) {
  return !secret.secret_data("token").empty() &&
         secret.text("type") != "kubernetes.io/service-account-token" &&
         (is_stored_credential(secret) ||
          (secret.ns() == k_cluster_namespace &&
           (!secret.secret_data("caBundle").empty() || secret.name().ends_with("-impersonator"))));
}

void find_secrets(const Census& census, std::map<std::string, Remains>& all) {
  std::unordered_set<std::string> used;
  for (const Cluster& cluster : census.fleet) {
    for (const auto& ref : {cluster.secret, cluster.impersonator_secret}) {
      if (ref) {
        used.insert(object_key(ref->ns, ref->name));
      }
    }
  }
  for (const auto& [key, secret] : census.secrets) {
    const std::string stem = name_between(secret.name(), "", "-impersonator");
    const std::string& name = stem.empty() ? secret.name() : stem;
    if (!used.contains(key) && !secret.is_terminating() && holds_member_token(secret) &&
        census.cluster(name) == nullptr && census.cluster(secret.name()) == nullptr) {
      all[name].credentials.emplace_back(kinds::k_secret, secret);
    }
  }
}

std::map<std::string, Remains> find_remains(const Census& census) {
  const auto is_former_agent = [&](const std::string& name) {
    const Cluster* cluster = census.cluster(name);
    return !name.empty() && (cluster == nullptr || cluster->mode == SyncMode::push);
  };
  std::map<std::string, Remains> all;
  find_secrets(census, all);
  for (const auto& [type, grant] : census.grants) {
    if (const std::string name = grantee_of(grant); is_former_agent(name)) {
      all[name].credentials.emplace_back(type, grant);
      all[name].has_grants = true;
    }
  }
  for (const Object& lease : census.leases.value_or(Objects())) {
    const std::string name = name_between(lease.name(), agent_lease_name(""), "");
    if (is_former_agent(name)) {
      all[name].leases.push_back(lease.ref(kinds::k_lease));
      all[name].has_live_agent |= lease_expiry(lease).value_or(Time()) > census.now;
    }
  }
  return all;
}

/// Deletes the leftover credentials, unless a cluster of that name has been attached since the
/// check. `cluster_uid` is the UID of the Cluster that the check saw, or empty if it saw none.
Plan clear_remains(View& view, const Holdings& holdings, const std::string& cluster_uid) {
  const auto cluster =
      view.get(k_hub, {kinds::k_cluster, "", holdings.attachment.cluster}, Keep::current);
  if (cluster.is_unknown()) {
    return Plan().require(cluster.unknown());
  }
  return cluster.is_present() && cluster->uid() != cluster_uid ? Plan() : give_up(view, holdings);
}

/// Whether an agent may still be about to create a Cluster of this name.
bool may_be_arriving(const Census& census, const Remains& remains) {
  const auto is_new = [&](const auto& entry) {
    return census.now - entry.second.meta().created < k_registration_time;
  };
  return !census.leases || remains.has_live_agent ||
         (remains.has_grants && remains.leases.empty() &&
          std::any_of(remains.credentials.begin(), remains.credentials.end(), is_new));
}

/// Deletes an execution namespace if it still has no Cluster and contains no Work.
Plan clear_home(View& view, const std::string& name) {
  const std::string home = execution_namespace(name);
  const auto cluster = view.get(k_hub, {kinds::k_cluster, "", name}, Keep::current);
  const auto ns = view.get(k_hub, {kinds::k_namespace, "", home}, Keep::once);
  const auto works = view.list(k_hub, {kinds::k_work, home}, Keep::current);
  if (cluster.is_unknown() || ns.is_unknown() || works.is_unknown()) {
    return Plan().require(cluster.is_unknown() ? cluster.unknown()
                          : ns.is_unknown()    ? ns.unknown()
                                               : works.unknown());
  }
  if (cluster.is_present() || ns.is_absent() || ns->is_terminating() || !works->empty()) {
    return {};
  }
  return Plan::of(
      steps::remove(k_hub, kinds::k_namespace, *ns, "it has no Cluster, and holds no Work"));
}

Finding home_finding(const Census& census, const std::string& name, const Remains& remains,
                     bool is_empty) {
  const std::string home = execution_namespace(name);
  Finding finding{symptoms::k_leftover_namespace, name, "Namespace " + home,
                  is_empty ? "no Cluster has this name"
                           : "no Cluster has this name, and a new member with this name would "
                             "receive the Works in the namespace",
                  hints::detach(name, remains.has_grants ? SyncMode::pull : SyncMode::push)};
  if (is_empty && !may_be_arriving(census, remains)) {
    finding.mend = hints::musterctl({"doctor", name, "--fix"});
    finding.fix = Fix{"Removing " + home, [name](View& view) { return clear_home(view, name); }};
  }
  return finding;
}

Finding credentials_finding(const Census& census, const std::string& name, const Remains& remains) {
  const Cluster* successor = census.cluster(name);
  Holdings holdings{k_hub, {census.hub_id, name}};
  std::vector<std::string> names;
  Hint deletions;
  bool is_removable =
      !census.hub_id.empty() && (successor != nullptr || !may_be_arriving(census, remains));
  for (const auto& [type, object] : remains.credentials) {
    holdings.add(object.ref(type));
    names.push_back(describe(object.ref(type)));
    deletions += (deletions.empty() ? "" : " && ") +
                 hints::kubectl(k_hub.cluster, "delete", object.ref(type));
    is_removable = is_removable && fate_of(object, holdings.attachment) == Fate::remove;
  }
  Finding finding{symptoms::k_leftover_credentials, name, "credentials on the control plane",
                  fmt::format("no {}Cluster has this name, and these remain: {}{}",
                              successor != nullptr ? "pull " : "", kubeio::join(names, ", "),
                              remains.has_live_agent ? "; its agent is still running" : ""),
                  deletions};
  if (is_removable) {
    for (const ObjectRef& lease : remains.leases) {
      holdings.add(lease);
    }
    finding.mend = hints::musterctl({"doctor", name, "--fix"});
    finding.fix = Fix{"Removing the credentials of " + name,
                      [holdings, uid = successor != nullptr ? successor->object.uid() : ""](
                          View& view) { return clear_remains(view, holdings, uid); }};
  } else if (remains.has_grants && successor == nullptr) {
    finding.mend = hints::detach(name, SyncMode::pull);
  }
  return finding;
}

}  // namespace

void check_leftovers(const Census& census, const DoctorOptions& options, Findings& findings) {
  auto all = find_remains(census);
  for (const auto& [name, remains] : all) {
    if (!options.covers(name)) {
      continue;
    }
    if (!remains.credentials.empty()) {
      findings.push_back(credentials_finding(census, name, remains));
      continue;
    }
    for (const ObjectRef& lease : remains.leases) {
      findings.push_back({symptoms::k_leftover_lease, name, describe(lease),
                          "no pull Cluster has this name",
                          hints::kubectl(k_hub.cluster, "delete", lease)});
    }
  }
  if (!census.namespaces) {
    return;
  }
  std::unordered_set<std::string> occupied;
  for (const Object& work : census.works.value_or(Objects())) {
    occupied.insert(work.ns());
  }
  for (const auto& [home, ns] : *census.namespaces) {
    const std::string name = cluster_of_work(home);
    if (!name.empty() && options.covers(name) && !ns.is_terminating() &&
        census.cluster(name) == nullptr) {
      findings.push_back(
          home_finding(census, name, all[name], census.works && !occupied.contains(home)));
    }
  }
}

}  // namespace core
