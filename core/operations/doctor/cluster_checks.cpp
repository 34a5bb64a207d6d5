#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/operations/doctor/checks.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_nudge_annotation = "musterctl.karmada.io/nudged-at";
constexpr const char* k_kube_manager_lease = "kube-controller-manager";
constexpr Symptom k_no_election{"controller-without-lease", Severity::info};

bool is_held_at(const Object& lease, Time now) {
  return lease_expiry(lease).value_or(Time()) > now;
}

std::string lapse_of(const Object& lease, Time now) {
  const auto expiry = lease_expiry(lease);
  return describe(lease.ref(kinds::k_lease)) +
         (expiry ? fmt::format(" expired {} ago", time_span(now - *expiry)) : " has no holder");
}

/// Whether a karmada-controller-manager has written to a Cluster without holding a Lease, and so
/// may be running without leader election.
bool may_run_without_lease(const Census& census) {
  Objects leases;
  std::copy_if(census.leases->begin(), census.leases->end(), std::back_inserter(leases),
               [](const Object& lease) { return lease.name() == k_manager_lease; });
  return std::any_of(census.fleet.begin(), census.fleet.end(), [&](const Cluster& cluster) {
    const auto write = last_manager_write(cluster.object);
    return write && !is_accounted_for(*write, leases);
  });
}

/// Finds the agent's leader election Lease. It is usually in karmada-system, but the Helm chart
/// puts it in the namespace of the release.
const Object* agent_lease(const Census& census, const Cluster& cluster) {
  const std::string name = agent_lease_name(cluster.name);
  const Object* usual = census.lease(k_system_namespace, name);
  return usual != nullptr && is_held_at(*usual, census.now) ? usual
                                                            : latest_lease(*census.leases, name);
}

/// Infers the agent's Deployment from the holder of its Lease, whose form is
/// DEPLOYMENT-HASH-SUFFIX_ID. Falls back to the default name.
ObjectRef agent_deployment(const Census& census, const Cluster& cluster) {
  const Object* lease =
      census.leases && cluster.mode == SyncMode::pull ? agent_lease(census, cluster) : nullptr;
  if (lease == nullptr) {
    return {kinds::k_deployment, k_system_namespace, k_agent_name};
  }
  const std::string& holder = lease->text("spec.holderIdentity");
  auto words = kubeio::split(holder.substr(0, holder.find('_')), '-');
  const bool is_pod = words.size() > 2 && words.back().size() == 5;
  words.resize(is_pod ? words.size() - 2 : 0);
  return {kinds::k_deployment, lease->ns(), is_pod ? kubeio::join(words, "-") : k_agent_name};
}

/// Reports the control plane's controllers that hold no Lease. An installation may keep these
/// Leases in any namespace.
void check_controllers(const Census& census, Findings& findings) {
  const std::array<std::pair<const char*, const char*>, 3> duties{
      {{k_manager_lease, "nothing is propagated or deleted, and no status is updated"},
       {k_scheduler_lease, "nothing is scheduled"},
       {k_kube_manager_lease, "no deletion of a namespace or a template finishes"}}};
  for (const auto& [name, loss] : duties) {
    const Object* last = latest_lease(*census.leases, name);
    const bool is_kube = std::string_view(name) == k_kube_manager_lease;
    // A missing Lease is normal for kube-controller-manager, which often runs without election.
    if (last == nullptr ? is_kube : is_held_at(*last, census.now)) {
      continue;
    }
    if (!is_kube && may_run_without_lease(census)) {
      findings.push_back({k_no_election, k_hub.cluster, name,
                          "it holds no Lease, and a controller-manager has updated a Cluster "
                          "without leader election, so doctor cannot tell whether it is running",
                          "run it with --leader-elect"});
      continue;
    }
    findings.push_back(
        {symptoms::k_dead_controller, k_hub.cluster, name,
         fmt::format("{}, so {}", last != nullptr ? lapse_of(*last, census.now) : "it has no Lease",
                     loss),
         is_kube
             ? "start kube-controller-manager"
             : fmt::format("start {}, or: ", name) + hints::musterctl({"reconcile", "--watch"})});
  }
}

/// Returns the evidence that the agent is dead, or an empty string if the agent seems to be alive.
std::string agent_silence(const Census& census, const Cluster& cluster) {
  const Object* heartbeat = census.lease(k_cluster_namespace, cluster.name);
  const Object* leader = agent_lease(census, cluster);
  if (heartbeat == nullptr) {
    return leader != nullptr && is_held_at(*leader, census.now) ? "" : "its agent has no Lease";
  }
  if (!is_held_at(*heartbeat, census.now)) {
    return "its agent has stopped renewing its Lease: " + lapse_of(*heartbeat, census.now);
  }
  // The leader election Lease expires sooner than the cluster's heartbeat Lease, so it shows a dead
  // agent earlier. If the heartbeat was renewed after that expiry, the election Lease is only
  // stale.
  const auto beat = lease_renewal(*heartbeat);
  const bool has_lapsed =
      leader != nullptr && !is_held_at(*leader, census.now) &&
      beat <= lease_expiry(*leader).value_or(lease_renewal(*leader).value_or(Time()));
  return has_lapsed ? "its agent has stopped renewing its Lease: " + lapse_of(*leader, census.now)
                    : "";
}

void check_health(const Census& census, const Cluster& cluster, Findings& findings) {
  const ObjectRef ref = cluster.object.ref(kinds::k_cluster);
  if (auto dead = dead_agent_finding(census, cluster, agent_deployment(census, cluster))) {
    findings.push_back(std::move(*dead));
  }
  if (!cluster.is_ready()) {
    const auto& ready = cluster.ready;
    findings.push_back(
        {symptoms::k_not_ready, cluster.name, describe(ref),
         ready ? fmt::format("Ready has been {} for {} ({}): {}", ready->status,
                             time_span(census.now - ready->since), ready->reason, ready->message)
               : "it has no Ready condition yet",
         cluster.name == census.given_member
             ? hints::kubectl(cluster.name, {"get", "--raw", "/readyz?verbose"})
             : hints::with_member("doctor", cluster.name)});
    return;
  }
  const auto complete = find_condition(cluster.object, "CompleteAPIEnablements");
  const bool is_partial = complete && complete->status != "True";
  if (is_partial || kubeio::at(cluster.object.json(), "status.apiEnablements").empty()) {
    findings.push_back(
        {symptoms::k_partial_apis, cluster.name, describe(ref),
         (is_partial ? fmt::format("CompleteAPIEnablements is {} ({}): {}", complete->status,
                                   complete->reason, complete->message)
                     : "it is Ready, but its status.apiEnablements is empty") +
             "; objects of a kind that is not listed are not scheduled to this cluster",
         hints::kubectl(cluster.name, {"get", "apiservices"})});
  }
}

/// Annotates the Cluster to trigger a reconcile, since Karmada creates a missing execution
/// namespace only when the Cluster changes.
Plan nudge_cluster(View& view, const ObjectRef& ref, const std::string& stamp) {
  const auto cluster = view.get(k_hub, ref, Keep::current);
  if (!cluster.is_present() || cluster->annotation(k_nudge_annotation) == stamp) {
    return cluster.is_unknown() ? Plan().require(cluster.unknown()) : Plan();
  }
  return Plan::of(steps::annotate(k_hub, ref.type, *cluster, k_nudge_annotation, stamp,
                                  "so that the controller creates its execution namespace"));
}

void check_home(const Census& census, const Cluster& cluster, Findings& findings) {
  const std::string home = execution_namespace(cluster.name);
  if (!census.namespaces || census.namespaces->contains(home)) {
    return;
  }
  findings.push_back(
      {symptoms::k_no_home, cluster.name, "Namespace " + home,
       "it does not exist, so the member gets no workload",
       hints::musterctl({"doctor", cluster.name, "--fix"}),
       Fix{"Asking the controller to create " + home,
           [ref = cluster.object.ref(kinds::k_cluster), stamp = kubeio::format_time(census.now)](
               View& view) { return nudge_cluster(view, ref, stamp); }}});
}

void check_ids(const Census& census, const DoctorOptions& options, Findings& findings) {
  std::map<std::string, std::vector<std::string>> names;
  for (const Cluster& cluster : census.fleet) {
    if (!cluster.id.empty()) {
      names[cluster.id].push_back(cluster.name);
    }
  }
  for (const auto& [id, sharers] : names) {
    const std::string all = kubeio::first_few(sharers);
    for (const std::string& name : sharers) {
      if (sharers.size() > 1 && options.covers(name)) {
        findings.push_back(
            {symptoms::k_duplicate_id, name, "Cluster " + name,
             fmt::format("{} have the ID {}: they are one member, so deleting an object under one "
                         "name also deletes it for the other",
                         all, id),
             "detach only the name that you do not want to keep: " +
                 hints::detach(name, census.cluster(name)->mode, {"--keep-workloads"})});
      }
    }
  }
}

}  // namespace

std::optional<Finding> dead_agent_finding(const Census& census, const Cluster& cluster,
                                          const ObjectRef& deployment) {
  const std::string silence =
      cluster.mode == SyncMode::pull && census.leases ? agent_silence(census, cluster) : "";
  if (silence.empty()) {
    return std::nullopt;
  }
  return Finding{symptoms::k_dead_agent, cluster.name,
                 describe(cluster.object.ref(kinds::k_cluster)), silence,
                 hints::kubectl(cluster.name, "rollout restart", deployment)};
}

void check_clusters(const Census& census, const DoctorOptions& options, Findings& findings) {
  if (census.leases) {
    check_controllers(census, findings);
  }
  for (const Cluster& cluster : census.fleet) {
    if (options.covers(cluster.name) && !cluster.object.is_terminating()) {
      check_health(census, cluster, findings);
      check_home(census, cluster, findings);
    }
  }
  check_ids(census, options, findings);
}

}  // namespace core
