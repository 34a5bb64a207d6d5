#include <algorithm>
#include <array>
#include <iterator>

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

std::string describe_lease_expiry(const Object& lease, Time now) {
  const auto expiry = lease_expiry(lease);
  return describe(lease.ref(kinds::k_lease)) +
         (expiry ? fmt::format(" expired {} ago", time_span(now - *expiry)) : " has no holder");
}

/// Whether a karmada-controller-manager has written to a Cluster without holding a Lease, and so
/// may be running without leader election.
bool may_run_without_lease(const Snapshot& snapshot) {
  Objects leases;
  std::copy_if(snapshot.leases->begin(), snapshot.leases->end(), std::back_inserter(leases),
               [](const Object& lease) { return lease.name() == k_manager_lease; });
  return std::any_of(snapshot.fleet.begin(), snapshot.fleet.end(), [&](const Cluster& cluster) {
    const auto write = last_manager_write(cluster.object);
    return write && !is_write_explained(*write, leases);
  });
}

/// Finds the agent's leader election Lease. It is usually in karmada-system, but the Helm chart
/// puts it in the namespace of the release.
const Object* agent_lease(const Snapshot& snapshot, const Cluster& cluster) {
  const std::string name = agent_lease_name(cluster.name);
  const Object* usual = snapshot.lease(k_system_namespace, name);
  return usual != nullptr && is_held_at(*usual, snapshot.now)
             ? usual
             : latest_lease(*snapshot.leases, name);
}

/// Infers the agent's Deployment from the holder of its Lease, whose form is
/// DEPLOYMENT-HASH-SUFFIX_ID. Falls back to the default name.
ObjectRef infer_agent_deployment(const Snapshot& snapshot, const Cluster& cluster) {
  const Object* lease = agent_lease(snapshot, cluster);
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
void check_controllers(const Snapshot& snapshot, Findings& findings) {
  const std::array<std::pair<const char*, const char*>, 3> controller_leases{
      {{k_manager_lease, "nothing is propagated or deleted, and no status is updated"},
       {k_scheduler_lease, "nothing is scheduled"},
       {k_kube_manager_lease, "no deletion of a namespace or a template finishes"}}};
  for (const auto& [name, consequence] : controller_leases) {
    const Object* last = latest_lease(*snapshot.leases, name);
    const bool is_kube = std::string_view(name) == k_kube_manager_lease;
    // A missing Lease is normal for kube-controller-manager, which often runs without election.
    if (last == nullptr ? is_kube : is_held_at(*last, snapshot.now)) {
      continue;
    }
    if (!is_kube && may_run_without_lease(snapshot)) {
      findings.push_back({checks::k_no_election, k_control_plane.cluster, name,
                          "it holds no Lease, and a controller-manager has updated a Cluster "
                          "without leader election, so doctor cannot tell whether it is running",
                          "run it with --leader-elect"});
      continue;
    }
    findings.push_back({checks::k_dead_controller, k_control_plane.cluster, name,
                        fmt::format("{}, so {}",
                                    last != nullptr ? describe_lease_expiry(*last, snapshot.now)
                                                    : "it has no Lease",
                                    consequence),
                        is_kube ? "start kube-controller-manager"
                                : fmt::format("start {}, or: ", name) +
                                      hints::musterctl({"reconcile", "--watch"})});
  }
}

/// Returns the evidence that the agent is dead, or an empty string if the agent seems to be alive.
std::string dead_agent_evidence(const Snapshot& snapshot, const Cluster& cluster) {
  const Object* heartbeat = snapshot.lease(k_cluster_namespace, cluster.name);
  const Object* leader = agent_lease(snapshot, cluster);
  if (heartbeat == nullptr) {
    return leader != nullptr && is_held_at(*leader, snapshot.now) ? "" : "its agent has no Lease";
  }
  const std::string stopped = "its agent has stopped renewing its Lease: ";
  if (!is_held_at(*heartbeat, snapshot.now)) {
    return stopped + describe_lease_expiry(*heartbeat, snapshot.now);
  }
  // The leader election Lease expires sooner than the cluster's heartbeat Lease, so it shows a dead
  // agent earlier. If the heartbeat was renewed after that expiry, the election Lease is only
  // stale.
  const auto beat = lease_renewal(*heartbeat);
  const bool has_expired =
      leader != nullptr && !is_held_at(*leader, snapshot.now) &&
      beat <= lease_expiry(*leader).value_or(lease_renewal(*leader).value_or(Time()));
  return has_expired ? stopped + describe_lease_expiry(*leader, snapshot.now) : "";
}

void check_health(const Snapshot& snapshot, const Cluster& cluster, Findings& findings) {
  const ObjectRef ref = cluster.object.ref(kinds::k_cluster);
  check_agent_leases(snapshot, cluster, std::nullopt, findings);
  if (!cluster.is_ready()) {
    const auto& ready = cluster.ready;
    findings.push_back(
        {checks::k_not_ready, cluster.name, describe(ref),
         ready ? fmt::format("Ready has been {} for {} ({}): {}", ready->status,
                             time_span(snapshot.now - ready->since), ready->reason, ready->message)
               : "it has no Ready condition yet",
         cluster.name == snapshot.given_member
             ? hints::kubectl(cluster.name, {"get", "--raw", "/readyz?verbose"})
             : hints::with_member("doctor", cluster.name)});
    return;
  }
  const auto complete = find_condition(cluster.object, "CompleteAPIEnablements");
  const bool is_partial = complete && complete->status != "True";
  if (is_partial || at(cluster.object.json(), "status.apiEnablements").empty()) {
    findings.push_back(
        {checks::k_partial_apis, cluster.name, describe(ref),
         (is_partial ? fmt::format("CompleteAPIEnablements is {} ({}): {}", complete->status,
                                   complete->reason, complete->message)
                     : "it is Ready, but its status.apiEnablements is empty") +
             "; objects of a kind that is not listed are not scheduled to this cluster",
         hints::kubectl(cluster.name, {"get", "apiservices"})});
  }
}

/// Annotates the Cluster to trigger a reconcile, since Karmada creates a missing execution
/// namespace only when the Cluster changes.
Plan touch_cluster(View& view, const ObjectRef& ref, const std::string& stamp) {
  const auto cluster = view.get(k_control_plane, ref, ReadMode::watch);
  if (!cluster.is_present() || cluster->annotation(k_nudge_annotation) == stamp) {
    return cluster.is_unknown() ? Plan().require(cluster.unknown()) : Plan();
  }
  return Plan::of(steps::annotate(k_control_plane, ref.type, *cluster, k_nudge_annotation, stamp,
                                  "so that the controller creates its execution namespace"));
}

void check_execution_namespace(const Snapshot& snapshot, const Cluster& cluster,
                               Findings& findings) {
  const std::string execution_ns = execution_namespace(cluster.name);
  if (!snapshot.namespaces || snapshot.has_execution_namespace(cluster.name)) {
    return;
  }
  findings.push_back(
      {checks::k_execution_namespace_missing, cluster.name, "Namespace " + execution_ns,
       "it does not exist, so the member gets no workload",
       hints::musterctl({"doctor", cluster.name, "--fix"}),
       Fix{"Asking the controller to create " + execution_ns,
           [ref = cluster.object.ref(kinds::k_cluster), stamp = kubeio::format_time(snapshot.now)](
               View& view) { return touch_cluster(view, ref, stamp); }}});
}

void check_ids(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings) {
  std::map<std::string, std::vector<std::string>> names;
  for (const Cluster& cluster : snapshot.fleet) {
    if (!cluster.id.empty()) {
      names[cluster.id].push_back(cluster.name);
    }
  }
  for (const auto& [id, sharers] : names) {
    const std::string all = kubeio::first_few(sharers);
    for (const std::string& name : sharers) {
      if (sharers.size() > 1 && options.covers(name)) {
        findings.push_back(
            {checks::k_duplicate_id, name, "Cluster " + name,
             fmt::format("{} have the ID {}: they are one member, so deleting an object under one "
                         "name also deletes it for the other",
                         all, id),
             "detach only the name that you do not want to keep: " +
                 hints::detach(name, snapshot.cluster(name)->mode, {"--keep-workloads"})});
      }
    }
  }
}

}  // namespace

void check_agent_leases(const Snapshot& snapshot, const Cluster& cluster,
                        const std::optional<ObjectRef>& deployment, Findings& findings) {
  if (cluster.mode != SyncMode::pull || !snapshot.leases) {
    return;
  }
  if (const std::string evidence = dead_agent_evidence(snapshot, cluster); !evidence.empty()) {
    const ObjectRef agent = deployment ? *deployment : infer_agent_deployment(snapshot, cluster);
    findings.push_back({checks::k_dead_agent, cluster.name, "Cluster " + cluster.name, evidence,
                        hints::kubectl(cluster.name, "rollout restart", agent)});
  }
}

void check_clusters(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings) {
  if (snapshot.leases) {
    check_controllers(snapshot, findings);
  }
  for (const Cluster& cluster : snapshot.fleet) {
    if (options.covers(cluster.name) && !cluster.object.is_terminating()) {
      check_health(snapshot, cluster, findings);
      check_execution_namespace(snapshot, cluster, findings);
    }
  }
  check_ids(snapshot, options, findings);
}

}  // namespace core
