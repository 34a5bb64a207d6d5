#include "core/operations/attach/join.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/cluster/cluster_controller.hpp"
#include "core/controllers/cluster/status_controller.hpp"
#include "core/election/leases.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/adoption.hpp"
#include "core/operations/attach/cancel_detach.hpp"
#include "core/operations/attach/rollback.hpp"

namespace core {
namespace {

constexpr Duration k_join_patience = 30s;
constexpr Duration k_first_write = 500ms;

/// Whether it is safe to conclude that no controller-manager is running. One that runs without
/// leader election has no Lease, and can be detected only by its first write to the Cluster. So if
/// there is no Lease at all, this waits `k_first_write` for the Cluster's finalizer to appear.
bool has_had_time_to_answer(View& view, Plan& plan, const Cluster& cluster) {
  const auto leases = find_leases(view, k_manager_lease, k_system_namespace, Keep::current);
  if (cluster.object.has_finalizer(k_cluster_finalizer) || !leases.is_present() ||
      !leases->empty()) {
    return true;
  }
  const Time due = view.since("no controller has answered") + k_first_write;
  if (view.now() < due) {
    plan.revisit_at(due);
  }
  return view.now() >= due;
}

/// Runs the cluster and cluster status controllers for this Cluster, in place of the
/// controller-manager.
Plan stand_in(View& view, const Cluster& cluster) {
  // Probe every second and accept the first success: the user is waiting, and may just have fixed
  // whatever was wrong.
  const Settings settings{.status_update_frequency = 1s, .success_threshold = 0s};
  Plan plan = decide_cluster_upkeep(view, cluster, settings);
  if (plan.is_settled()) {
    plan.merge(decide_cluster_status(view, cluster, stored_site(view, cluster), settings));
  }
  plan.notes.push_back({Note::Kind::warning, k_hub.cluster, "",
                        "no controller-manager is running, so this command sets up the Cluster "
                        "itself; no workload is propagated until a controller-manager runs"});
  return plan;
}

Plan preflight(View& view, const Enrolment& enrolment, Duration patience) {
  Plan plan;
  const CredentialRefs refs(enrolment.name, enrolment.ns);
  const auto member_id = check_site(view, plan, enrolment.member, account_needs(enrolment));
  const auto hub_id = check_site(view, plan, k_hub, {credentials_home(enrolment)},
                                 {{"list", {kinds::k_cluster}},
                                  {"create", {kinds::k_cluster}},
                                  {"get", refs.stored},
                                  {"create", {kinds::k_secret, enrolment.ns}},
                                  {"patch", refs.stored}});
  if (const auto identity = check_identity(view, plan, enrolment, member_id, hub_id)) {
    check_adoption(view, plan, enrolment, *identity);
    plan.then =
        enrolment_stages(enrolment, *identity, patience, roll_back(enrolment.member, *identity));
    if (identity->cluster) {
      plan.then.push_back(call_off_detach(enrolment));
    }
  }
  if (!enrolment.tls_server_name.empty()) {
    plan.notes.push_back({Note::Kind::warning, enrolment.name, "",
                          "the kubeconfig sets tls-server-name, which only musterctl's controllers "
                          "use; Karmada's own controllers ignore it",
                          "if Karmada's controllers run, set --cluster-api-endpoint to an address "
                          "that is in the member's certificate"});
  }
  return plan;
}

}  // namespace

Plan await_ready(View& view, const std::string& name, const Hint& hint) {
  const auto seen = view.get(k_hub, {kinds::k_cluster, "", name}, Keep::current);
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
  if (cluster.mode == SyncMode::push && is_manager_out(view, plan, name) &&
      has_had_time_to_answer(view, plan, cluster)) {
    plan.merge(stand_in(view, cluster));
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

Duration join_patience(Duration wait) {
  return wait > 0s ? std::clamp<Duration>(wait, 3s, k_join_patience) : k_join_patience;
}

Job join_job(const Enrolment& enrolment, Time now, Duration wait) {
  const Duration patience = join_patience(wait);
  Job job{enrolment.name,
          {{.title = "Checking " + enrolment.name + " and the control plane",
            .decide = [=](View& view) { return preflight(view, enrolment, patience); },
            .limit = patience}}};
  if (wait > 0s) {
    const auto hint = fmt::format(
        "check that the control plane can reach {}; if it needs another address, run join again "
        "with --cluster-api-endpoint",
        enrolment.endpoint);
    job.stages.push_back({.title = "Waiting for " + enrolment.name + " to be Ready",
                          .decide = [name = enrolment.name,
                                     hint](View& view) { return await_ready(view, name, hint); },
                          .deadline = now + wait,
                          .least = std::min<Duration>(wait, 1s)});
  }
  if (enrolment.adoption != Adoption::none) {
    job.stages.push_back(adoption_stage(enrolment, wait > 0s ? wait : patience));
  }
  return job;
}

}  // namespace core
