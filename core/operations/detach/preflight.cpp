#include "core/operations/detach/preflight.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/policy.hpp"
#include "core/election/leases.hpp"
#include "core/helper/cluster_proxy.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/detach/find_owned.hpp"
#include "core/operations/detach/keep_workloads.hpp"
#include "core/operations/detach/preview.hpp"
#include "core/operations/detach/unchecked.hpp"
#include "core/operations/detach/verdicts.hpp"
#include "core/removal/jobs.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// How long to wait for a member that does not answer. It leaves most of a short `--wait` for the
/// rest of the detach.
Duration member_answer_timeout(const DetachRequest& request) {
  return std::clamp<Duration>(request.wait / 4, 1s, 10s);
}

Error wrong_mode(const DetachRequest& request) {
  return request.refusal(
      request.mode == SyncMode::push
          ? "it is a pull member, and its agent would register it again; nothing was changed"
          : "it is a push member, which has no agent; nothing was changed",
      request.other_command);
}

/// Reads the member's ID with the user's kubeconfig or else the stored credentials, and sets either
/// `reachable_member` or `unreachable_reason`. Returns false while a read is unanswered, or after
/// adding a failure to the plan.
bool verify_member_identity(View& view, Plan& plan, DetachState& state) {
  if (!state.member && !state.cluster) {
    state.unreachable_reason = "no kubeconfig was given for it";
    return true;
  }
  const Observed<Endpoint> endpoint =
      state.member ? *state.member : stored_endpoint(view, *state.cluster);
  const auto system = endpoint.is_present()
                          ? view.get_within(*endpoint, k_kube_system, member_answer_timeout(state))
                          : endpoint.unknown();
  if (system.is_pending()) {
    plan.await(system.unknown());
    return false;
  }
  if (!system.is_present()) {
    state.unreachable_reason =
        system.is_unknown() ? system.unknown().error.cause : "it has no kube-system namespace";
    state.is_lost = system.is_absent() || !endpoint.is_present() ||
                    kubeio::is_denied(system.unknown().error) || state.member;
    return true;
  }
  const bool is_control_plane = system->uid() == state.attachment.control_plane;
  if (state.cluster && !is_control_plane) {
    const auto expected = expected_id(view, *state.cluster, system->uid());
    if (expected.is_unknown()) {
      plan.require(expected.unknown());
      return false;
    }
    state.member_id = state.cluster->id = *expected;
  }
  const bool is_other =
      state.cluster && !state.member_id.empty() && system->uid() != state.member_id;
  if (!is_other && (!is_control_plane || state.cluster)) {
    state.member_id = system->uid();
    state.reachable_member = *endpoint;
  } else if (state.member) {
    plan.failures.push_back(state.refusal(
        is_control_plane
            ? "the member's kubeconfig leads to the control plane itself; nothing was changed"
            : fmt::format("the member's kubeconfig leads to another cluster: its ID is {}, "
                          "and that of {} is {}; nothing was changed",
                          system->uid(), state.name, state.member_id),
        "check --cluster-kubeconfig and --cluster-context"));
    return false;
  } else {
    state.unreachable_reason = "another cluster answers at " + state.cluster->api_endpoint;
    state.is_lost = true;
  }
  return true;
}

/// Whether the control plane or the agent can delete the workloads on a member that this command
/// cannot reach. A push member may be reachable only from the control plane's network, which a
/// request through Karmada's cluster proxy shows.
Required<bool> others_can_reach(View& view, Plan& plan, const DetachState& state, Time started) {
  if (!state.cluster || !state.cluster->is_ready()) {
    return false;
  }
  if (state.mode == SyncMode::pull) {
    return !state.member && !has_no_leader(view, plan, k_cluster_namespace, state.name);
  }
  const Time limit = started + 2 * member_answer_timeout(state);
  if (state.is_lost || view.now() >= limit || is_manager_down(view, plan, state.name)) {
    return false;
  }
  const auto probe = view.probe(k_control_plane, cluster_proxy_path(state.name) + "/readyz");
  if (probe.is_unknown()) {
    plan.requeue_by(limit);
    return probe.unknown();
  }
  return probe->body.has_value() || probe->body.error().status == 403;
}

/// Sets `is_lost` for a member that this command cannot reach, and refuses the detach of a lost
/// member without `--force`. The exception is a rerun that needs nothing from the member: the
/// Cluster is terminating or gone, no workloads are left, and no kubeconfig was given for the
/// member.
void check_unreachable_member(View& view, Plan& plan, DetachState& state, Time started) {
  const auto reachable = others_can_reach(view, plan, state, started);
  if (reachable.is_unknown()) {
    plan.await(reachable.unknown());
    return;
  }
  state.is_lost = !*reachable;
  const bool has_workloads =
      std::any_of(state.works.begin(), state.works.end(), [&](const Work& work) {
        return work.object.has_finalizer(k_work_finalizer) ||
               (state.mode == SyncMode::push && !work.preserve &&
                work.object.has_finalizer(k_detach_finalizer));
      });
  const bool is_under_way = !state.cluster || state.is_cluster_terminating();
  const bool needs_member = state.member || has_workloads || !is_under_way;
  if (state.is_lost && !state.force && needs_member) {
    plan.failures.push_back(state.refusal(
        "its workloads and credentials cannot be removed, so nothing was changed: " +
            state.unreachable_reason,
        fmt::format("run it again when the member can be reached{}, or add --force to "
                    "detach it and leave them there",
                    state.member ? "" : " or with --cluster-kubeconfig FILE")));
  }
}

/// Checks that the credentials for each side have the permissions that the detach needs.
void check_detach_permissions(View& view, Plan& plan, const DetachState& state) {
  const ObjectRef cluster = state.cluster_ref();
  const ObjectRef works{kinds::k_work, execution_namespace(state.name)};
  if (state.cluster) {
    check_permissions(view, plan, k_control_plane, {{"delete", cluster}, {"delete", works}});
  }
  if (state.cluster && state.keeps_workloads && !state.agent_credentials) {
    check_permissions(view, plan, k_control_plane, {{"patch", cluster}, {"update", works}});
  }
  if (state.member && state.reachable_member) {
    std::vector<kubeio::Access> wanted;
    for (const OwnedObject& owned_object : state.on_member.items) {
      wanted.push_back({"delete", owned_object.ref});
    }
    check_permissions(view, plan, *state.reachable_member, wanted);
  }
  if (state.agent_credentials && state.cluster && is_manager_down(view, plan, state.name)) {
    plan.failures.push_back(
        {.cluster = k_control_plane.cluster,
         .cause = "no controller-manager is running, and the agent's credentials do not allow this "
                  "command to clean up in its place",
         .next = state.finish_command});
  }
}

/// Reads the control plane's ID, the Cluster and its Works. Returns false if the preflight cannot
/// go on.
bool read_control_plane(View& view, Plan& plan, DetachState& state) {
  const auto id = cluster_id(view, k_control_plane);
  const auto cluster = view.get(k_control_plane, state.cluster_ref(), ReadMode::once);
  const auto works = view.list(k_control_plane, state.works_query(), ReadMode::once);
  if (state.member) {
    // Start this read now, in parallel. `verify_member_identity` uses the answer.
    static_cast<void>(view.get_within(*state.member, k_kube_system, member_answer_timeout(state)));
  }
  // The agent loses its permission to list Works when the execution namespace is deleted.
  const bool has_lost_works =
      state.agent_credentials && works.has_failed() && works.unknown().error.status == 403;
  if (const Unknown* unknown =
          has_lost_works ? first_unknown(id, cluster) : first_unknown(id, cluster, works)) {
    plan.require(explain_control_plane_failure(*unknown));
    if (state.agent_credentials && !plan.failures.empty()) {
      plan.failures.back().next =
          "this command used the agent's credentials; give the control plane's kubeconfig with "
          "--karmada-config FILE, or, if that control plane is lost: " +
          hints::reset(state.name);
    }
    return false;
  }
  state.attachment = {*id, state.name};
  for (const Object& work : works.is_present() ? *works : Objects()) {
    state.works.push_back(read_work(work));
  }
  if (cluster.is_absent()) {
    return true;
  }
  state.cluster = read_cluster(*cluster);
  state.member_id = state.cluster->id;
  if (const auto& secret =
          state.cluster->secret ? state.cluster->secret : state.cluster->impersonator_secret) {
    state.cluster_namespace = secret->ns;
  }
  if (state.cluster->mode != state.mode) {
    plan.failures.push_back(wrong_mode(state));
    return false;
  }
  return true;
}

/// Whether karmadactl or karmada-agent created the attachment: the Cluster exists, but neither the
/// Cluster nor any ServiceAccount on the member lists the attachment in its annotation.
bool is_unrecorded(View& view, const DetachState& state) {
  if (!state.cluster || serves(state.cluster->object, state.attachment)) {
    return false;
  }
  const auto marked = view.list(*state.reachable_member,
                                {.type = kinds::k_service_account,
                                 .label_selector = k_deployed_by_label,
                                 .metadata_only = true},
                                ReadMode::once);
  return marked.is_present() &&
         std::none_of(marked->begin(), marked->end(),
                      [&](const Object& account) { return serves(account, state.attachment); });
}

/// Whether the binding's affinities match a cluster other than the member. Taints and readiness are
/// ignored, since the scheduler places the binding as soon as they change.
bool allows_other_cluster(const Object& binding, const Objects& clusters,
                          const std::string& member) {
  const Placement placement = read_placement(at(binding.json(), "spec.placement"));
  return std::any_of(clusters.begin(), clusters.end(), [&](const Object& other) {
    const Cluster cluster = read_cluster(other);
    return cluster.name != member && placement.selects(cluster);
  });
}

/// Whether another cluster may run the Work's finished Job again, because this detach cannot
/// suspend the Job's binding. The agent's credentials can neither read nor change a binding, and
/// Karmada 1.12 has no field for the suspension.
Required<bool> may_run_again(View& view, const DetachState& state, const Work& work) {
  if (state.agent_credentials) {
    const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, ReadMode::once);
    return !clusters.is_present() || clusters->size() > 1;
  }
  const auto can_suspend = removal::can_suspend_scheduling(view);
  if (can_suspend.is_unknown()) {
    return can_suspend.unknown();
  }
  if (*can_suspend) {
    return false;
  }
  const auto binding = binding_of_work(view, work.object, ReadMode::once);
  const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, ReadMode::once);
  if (const Unknown* unknown = first_unknown(binding, clusters)) {
    return *unknown;
  }
  return binding.is_present() && allows_other_cluster(*binding, *clusters, state.name);
}

/// Refuses the detach if another cluster may run a finished Job again, or warns with `--force`.
void check_finished_jobs(View& view, Plan& plan, const DetachState& state) {
  std::vector<std::string> jobs;
  ObjectRef first_job;
  for (const Work& work : state.works) {
    if (!removal::has_finished_job(work.object) || work.object.is_terminating()) {
      continue;
    }
    const auto is_at_risk = may_run_again(view, state, work);
    if (is_at_risk.is_unknown()) {
      plan.require(is_at_risk.unknown());
    } else if (*is_at_risk) {
      first_job = jobs.empty() ? work.manifests.front().ref(kinds::k_job) : first_job;
      jobs.push_back(describe_manifest(work.manifests.front()));
    }
  }
  if (jobs.empty()) {
    return;
  }
  const std::string cause =
      "another cluster may run " + kubeio::first_few(jobs) + " again, " +
      (state.agent_credentials ? "which the agent's credentials cannot prevent"
                               : "since this version of Karmada cannot suspend scheduling");
  if (state.force) {
    plan.notes.push_back({Note::Kind::warning, state.name, "", cause});
  } else if (state.agent_credentials) {
    plan.failures.push_back(state.refusal(cause + "; nothing was changed", state.finish_command));
  } else {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = k_control_plane.cluster,
         .cause =
             fmt::format("{}; {} was not detached, and nothing was changed", cause, state.name),
         .next =
             "before you run the same command again, delete each of those Jobs, starting with: " +
             hints::kubectl(k_control_plane.cluster, "delete", first_job)});
  }
}

/// Retries the reads on the member that have failed, for a short time. If they keep failing, a
/// detach that has only the stored token is refused unless it is forced: that token is deleted with
/// the Cluster, so running the same command again could not finish the job.
void check_failed_reads(View& view, Plan& plan, const DetachState& state) {
  auto errors = unfinished_checks(view, state);
  if (errors.empty()) {
    return;
  }
  const Time due = view.since("a look at the member fails") +
                   std::min<Duration>(k_read_retry_period, member_answer_timeout(state));
  if (view.now() < due) {
    plan.await({errors.front()}).requeue_by(due);
  } else if (!state.member && !state.force) {
    errors.back().next =
        "nothing was changed; fix the cause and run the same command again, or, to detach the "
        "member now and finish later, use its kubeconfig: " +
        state.finish_command;
    plan.failures.insert(plan.failures.end(), errors.begin(), errors.end());
  }
}

void note_unproven(Plan& plan, const DetachState& state) {
  for (const ObjectRef& ref : state.unproven) {
    plan.notes.push_back({Note::Kind::kept, state.name, describe(ref),
                          "nothing shows that it belongs to this control plane",
                          "if no control plane needs it: " + hints::reset(state.name)});
  }
}

Error refusal_of_unproven(const DetachState& state) {
  std::vector<std::string> names;
  for (const ObjectRef& ref : state.unproven) {
    names.push_back(describe(ref));
  }
  return state.refusal(
      "it is not attached to this control plane, and another one may be using " +
          kubeio::first_few(names) + "; nothing was changed",
      "detach it from the control plane that it is attached to; or, if there is none: " +
          hints::reset(state.name));
}

Error not_found_error(const DetachState& state) {
  const std::string gap =
      state.leftovers_error.empty()
          ? ""
          : ", though some objects could not be listed: " + state.leftovers_error;
  return {
      .cluster = state.name,
      .cause = fmt::format("no cluster of this name is attached, and there is no trace of one on "
                           "the control plane{}{}",
                           state.reachable_member ? " or the member" : "", gap),
      .next = (state.reachable_member
                   ? "check the name; to remove what a lost control plane has left on the member: "
                   : "check the name; to finish an earlier detach, give --cluster-kubeconfig, or "
                     "clean up only the member: ") +
              hints::reset(state.name)};
}

/// Runs every check, and fills in `state`. Returns whether anything of the attachment has been
/// found on either side.
bool run_preflight_checks(View& view, Plan& plan, DetachState& state, Time started) {
  if (!read_control_plane(view, plan, state) || !verify_member_identity(view, plan, state)) {
    return false;
  }
  check_keep_workloads(plan, state);
  state.attachment.unrecorded = state.reachable_member && is_unrecorded(view, state);
  find_leftovers(view, plan, state);
  const auto execution_ns =
      view.get(k_control_plane, execution_namespace_ref(state.name), ReadMode::once);
  const bool on_member = find_owned_on_member(view, plan, state);
  const bool on_control_plane = find_owned_on_control_plane(view, plan, state);
  const bool has_trace = state.cluster || execution_ns.is_present() || on_member ||
                         on_control_plane || state.agent_credentials || !state.leftovers.empty();
  if (state.mode == SyncMode::push && !state.cluster && !state.agents.empty()) {
    plan.failures.push_back(wrong_mode(state));
  }
  if (!state.reachable_member && (has_trace || state.member)) {
    check_unreachable_member(view, plan, state, started);
  }
  check_detach_permissions(view, plan, state);
  if (has_trace && judge_works(view, plan, state, state.works)) {
    refuse_volume_losses(view, plan, state);
    check_finished_jobs(view, plan, state);
    check_failed_reads(view, plan, state);
    preview_workloads(view, plan, state);
    note_unproven(plan, state);
  }
  return has_trace;
}

}  // namespace

Plan detach_preflight(View& view, const DetachRequest& request, Time started,
                      std::optional<DetachState>& found) {
  DetachState state{request};
  Plan plan;
  const bool has_trace = run_preflight_checks(view, plan, state, started);
  found.reset();
  // Print no preview until every read is answered, since a partial one would mislead.
  if (!plan.is_settled() || view.has_pending_reads()) {
    plan.notes.clear();
  } else if (has_trace) {
    found = std::move(state);
  } else if (!state.unproven.empty()) {
    plan.failures.push_back(refusal_of_unproven(state));
  } else if (!request.ignore_not_found) {
    plan.failures.push_back(not_found_error(state));
  } else if (!state.leftovers_error.empty()) {
    plan.notes.push_back({Note::Kind::warning, request.name, "", not_found_error(state).cause});
  }
  return plan;
}

}  // namespace core
