#include "core/operations/attach/join.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/cluster/cluster_controller.hpp"
#include "core/controllers/cluster/status_controller.hpp"
#include "core/election/leaseless_manager.hpp"
#include "core/election/leases.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/invitation.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/adoption.hpp"
#include "core/operations/attach/cancel_detach.hpp"
#include "core/operations/attach/rollback.hpp"

namespace core {
namespace {

constexpr Duration k_join_phase_timeout = 30s;
constexpr Duration k_first_write_timeout = 500ms;
constexpr Duration k_known_manager_timeout = 10s;

/// Whether it is safe to conclude that no controller-manager is running. One that runs without
/// leader election has no Lease, and can be detected only by its first write to the Cluster. So if
/// there is no Lease at all, this waits for the Cluster's finalizer to appear: briefly, or for
/// `k_known_manager_timeout` if karmada-controller-manager has written to another Cluster.
bool has_had_time_to_answer(View& view, Plan& plan, const Cluster& cluster) {
  const auto leases = find_leases(view, k_manager_lease, k_system_namespace, ReadMode::watch);
  if (cluster.object.has_finalizer(k_cluster_finalizer) || !leases.is_present() ||
      !leases->empty()) {
    return true;
  }
  const auto write = last_write_to_clusters(view);
  const bool has_never_run = write.is_present() && !write->has_value();
  const Time due = view.since("no controller has answered") +
                   (has_never_run ? k_first_write_timeout : k_known_manager_timeout);
  if (view.now() < due) {
    plan.requeue_by(due);
  }
  return view.now() >= due;
}

/// Runs the cluster and cluster status controllers for this Cluster, in place of the
/// controller-manager.
Plan run_cluster_controllers(View& view, const Cluster& cluster) {
  // Probe every second and accept the first success: the user is waiting, and may just have fixed
  // whatever was wrong.
  const Settings settings{.status_update_frequency = 1s, .success_threshold = 0s};
  Plan plan = reconcile_cluster(view, cluster, settings);
  if (plan.is_settled()) {
    plan.merge(reconcile_cluster_status(view, cluster, stored_endpoint(view, cluster), settings));
  }
  plan.notes.push_back({Note::Kind::warning, k_control_plane.cluster, "",
                        "no controller-manager is running, so this command sets up the Cluster "
                        "itself; no workload is propagated until a controller-manager runs"});
  return plan;
}

Plan preflight(View& view, const ClusterRegisterOptions& options, Duration phase_timeout) {
  Plan plan;
  const CredentialRefs refs(options.name, options.ns);
  const auto member_id =
      check_endpoint(view, plan, options.member, desired_account_objects(options));
  const auto control_plane_id =
      check_endpoint(view, plan, k_control_plane, {credentials_namespace(options)},
                     {{"list", {kinds::k_cluster}},
                      {"create", {kinds::k_cluster}},
                      {"get", refs.stored},
                      {"create", {kinds::k_secret, options.ns}},
                      {"patch", refs.stored}});
  if (const auto identity = check_identity(view, plan, options, member_id, control_plane_id)) {
    check_adoption(view, plan, options, *identity);
    plan.next_phases = cluster_registration_phases(options, *identity, phase_timeout,
                                                   roll_back(options.member, *identity));
    if (identity->cluster) {
      plan.next_phases.push_back(cancel_detach_phase(options));
    } else {
      check_not_invited(view, plan, options.name);
    }
  }
  if (!options.tls_server_name.empty()) {
    plan.notes.push_back({Note::Kind::warning, options.name, "",
                          "the kubeconfig sets tls-server-name, which only musterctl's controllers "
                          "use; Karmada's own controllers ignore it",
                          "if Karmada's controllers run, set --cluster-api-endpoint to an address "
                          "that is in the member's certificate"});
  }
  return plan;
}

}  // namespace

Plan await_ready(View& view, const std::string& name, const Hint& hint) {
  const auto seen = view.get(k_control_plane, {kinds::k_cluster, "", name}, ReadMode::watch);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  if (seen.is_absent() || seen->is_terminating()) {
    return Plan::waiting(
        {.cluster = name,
         .cause = seen.is_absent() ? "it has no Cluster yet" : "its Cluster is being deleted",
         .next = hint});
  }
  const Cluster cluster = read_cluster(*seen);
  Plan plan;
  if (cluster.mode == SyncMode::push && is_manager_down(view, plan, name) &&
      has_had_time_to_answer(view, plan, cluster)) {
    plan.merge(run_cluster_controllers(view, cluster));
  }
  if (!cluster.is_ready()) {
    plan.merge(Plan::waiting(
        {.cluster = name,
         .cause = cluster.ready ? fmt::format("it is attached, but not Ready ({}): {}",
                                              cluster.ready->reason, cluster.ready->message)
                                : "it is attached, but has no status yet",
         .next = hint}));
  }
  return plan;
}

Duration join_phase_timeout(Duration wait) {
  return wait > 0s ? std::clamp<Duration>(wait, 3s, k_join_phase_timeout) : k_join_phase_timeout;
}

Job join_job(const ClusterRegisterOptions& options, Time now, Duration wait) {
  const Duration phase_timeout = join_phase_timeout(wait);
  Job job{options.name,
          {{.title = "Checking " + options.name + " and the control plane",
            .reconcile = [=](View& view) { return preflight(view, options, phase_timeout); },
            .limit = phase_timeout}}};
  if (wait > 0s) {
    const auto hint = fmt::format(
        "check that the control plane can reach {}; if it needs another address, run join again "
        "with --cluster-api-endpoint",
        options.api_endpoint);
    job.phases.push_back(
        {.title = "Waiting for " + options.name + " to be Ready",
         .reconcile = [=](View& view) { return await_ready(view, options.name, hint); },
         .deadline = now + wait,
         .min_duration = std::min<Duration>(wait, 1s)});
  }
  if (options.adoption != Adoption::none) {
    job.phases.push_back(adoption_phase(options, wait > 0s ? wait : phase_timeout));
  }
  return job;
}

}  // namespace core
