#include "core/operations/detach/preflight.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/election/leases.hpp"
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
Duration patience(const DetachRequest& request) {
  return std::clamp<Duration>(request.wait / 4, 1s, 10s);
}

Error wrong_mode(const DetachRequest& request) {
  return {
      .kind = ErrorKind::refused,
      .cluster = request.name,
      .cause =
          request.mode == SyncMode::push
              ? "it is a pull member, and its agent would register it again; nothing was changed"
              : "it is a push member, which has no agent; nothing was changed",
      .next = request.other_command};
}

/// Reads the member's ID with the user's kubeconfig or else the stored credentials, and sets either
/// `reach` or `out_of_reach`. Returns false while a read is unanswered, or after adding a failure
/// to the plan.
bool reach_member(View& view, Plan& plan, Departure& departure) {
  if (!departure.member && !departure.cluster) {
    departure.out_of_reach = "no kubeconfig was given for it";
    return true;
  }
  const Observed<Site> site =
      departure.member ? *departure.member : stored_site(view, *departure.cluster);
  const auto system =
      site.is_present()
          ? view.get_within(*site, {kinds::k_namespace, "", "kube-system"}, patience(departure))
          : site.unknown();
  if (system.is_pending()) {
    plan.await(system.unknown());
    return false;
  }
  if (!system.is_present()) {
    departure.out_of_reach =
        system.is_unknown() ? system.unknown().error.cause : "it has no kube-system namespace";
    departure.is_lost = system.is_absent() || !site.is_present() ||
                        kubeio::is_denied(system.unknown().error) || departure.member;
    return true;
  }
  const bool is_hub = system->uid() == departure.attachment.control_plane;
  if (departure.cluster && !is_hub) {
    const auto expected = expected_id(view, *departure.cluster, system->uid());
    if (expected.is_unknown()) {
      plan.require(expected.unknown());
      return false;
    }
    departure.member_id = departure.cluster->id = *expected;
  }
  const bool is_other =
      departure.cluster && !departure.member_id.empty() && system->uid() != departure.member_id;
  if (!is_other && (!is_hub || departure.cluster)) {
    departure.member_id = system->uid();
    departure.reach = *site;
  } else if (departure.member) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = departure.name,
         .cause =
             is_hub
                 ? "the member's kubeconfig leads to the control plane itself; nothing was changed"
                 : fmt::format("the member's kubeconfig leads to another cluster: its ID is {}, "
                               "and that of {} is {}; nothing was changed",
                               system->uid(), departure.name, departure.member_id),
         .next = "check --cluster-kubeconfig and --cluster-context"});
    return false;
  } else {
    departure.out_of_reach = "another cluster answers at " + departure.cluster->endpoint;
    departure.is_lost = true;
  }
  return true;
}

/// Whether the control plane or the agent can delete the workloads on a member that this command
/// cannot reach. A push member may be reachable only from the control plane's network, which a
/// request through Karmada's cluster proxy shows.
Observed<bool> others_can_reach(View& view, Plan& plan, const Departure& departure, Time started) {
  if (!departure.cluster || !departure.cluster->is_ready()) {
    return false;
  }
  if (departure.mode == SyncMode::pull) {
    return !departure.member && !is_vacant(view, plan, k_cluster_namespace, departure.name);
  }
  const Time limit = started + 2 * patience(departure);
  if (departure.is_lost || view.now() >= limit || is_manager_out(view, plan, departure.name)) {
    return false;
  }
  const auto probe = view.probe(
      k_hub, "/apis/cluster.karmada.io/v1alpha1/clusters/" + departure.name + "/proxy/readyz");
  if (probe.is_unknown()) {
    plan.revisit_at(limit);
    return probe.unknown();
  }
  return probe->body.has_value() || probe->body.error().status == 403;
}

/// Sets `is_lost` for a member that this command cannot reach, and refuses the detach of a lost
/// member without `--force`. The exception is a rerun that needs nothing from the member: the
/// Cluster is terminating or gone, no workloads are left, and no kubeconfig was given for the
/// member.
void judge_reach(View& view, Plan& plan, Departure& departure, Time started) {
  const auto reachable = others_can_reach(view, plan, departure, started);
  if (reachable.is_unknown()) {
    plan.await(reachable.unknown());
    return;
  }
  departure.is_lost = !*reachable;
  const bool has_workloads =
      std::any_of(departure.works.begin(), departure.works.end(), [&](const Work& work) {
        return work.object.has_finalizer(k_work_finalizer) ||
               (departure.mode == SyncMode::push && !work.preserve &&
                work.object.has_finalizer(k_hold_finalizer));
      });
  const bool is_under_way = !departure.cluster || departure.cluster->object.is_terminating();
  if (departure.is_lost && !departure.force &&
      (departure.member || has_workloads || !is_under_way)) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = departure.name,
         .cause = fmt::format(
             "its workloads and credentials cannot be removed, so nothing was changed: {}",
             departure.out_of_reach),
         .next = fmt::format("run it again when the member can be reached{}, or add --force to "
                             "detach it and leave them there",
                             departure.member ? "" : " or with --cluster-kubeconfig FILE")});
  }
}

/// Checks that the credentials for each side have the permissions that the detach needs.
void check_powers(View& view, Plan& plan, const Departure& departure) {
  if (departure.cluster) {
    check_permissions(view, plan, k_hub,
                      {{"delete", departure.cluster_ref()},
                       {"delete", {kinds::k_work, execution_namespace(departure.name)}}});
  }
  if (departure.cluster && departure.keeps_workloads && !departure.borrowed) {
    check_permissions(view, plan, k_hub,
                      {{"patch", departure.cluster_ref()},
                       {"update", {kinds::k_work, execution_namespace(departure.name)}}});
  }
  if (departure.member && departure.reach) {
    std::vector<kubeio::Access> wanted;
    for (const Holding& holding : departure.on_member.items) {
      wanted.push_back({"delete", holding.ref});
    }
    check_permissions(view, plan, *departure.reach, wanted);
  }
  if (departure.borrowed && departure.cluster && is_manager_out(view, plan, departure.name)) {
    plan.failures.push_back(
        {.cluster = k_hub.cluster,
         .cause = "no controller-manager is running, and the agent's credentials do not allow this "
                  "command to clean up in its place",
         .next = departure.finish_command});
  }
}

/// Reads the control plane's ID, the Cluster and its Works. Returns false if the preflight cannot
/// go on.
bool read_hub(View& view, Plan& plan, Departure& departure) {
  const auto id = cluster_id(view, k_hub);
  const auto cluster = view.get(k_hub, departure.cluster_ref(), Keep::once);
  const auto works = view.list(k_hub, departure.works_query(), Keep::once);
  if (departure.member) {
    // Start this read now, in parallel. `reach_member` uses the answer.
    static_cast<void>(view.get_within(*departure.member, {kinds::k_namespace, "", "kube-system"},
                                      patience(departure)));
  }
  // The agent loses its permission to list Works when the execution namespace is deleted.
  const bool has_lost_works =
      departure.borrowed && works.has_failed() && works.unknown().error.status == 403;
  if (id.is_unknown() || cluster.is_unknown() || (works.is_unknown() && !has_lost_works)) {
    plan.require(explain_hub_failure(id.is_unknown()        ? id.unknown()
                                     : cluster.is_unknown() ? cluster.unknown()
                                                            : works.unknown()));
    if (departure.borrowed && !plan.failures.empty()) {
      plan.failures.back().next =
          "this command used the agent's credentials; give the control plane's kubeconfig with "
          "--karmada-config FILE, or, if that control plane is lost: " +
          hints::reset(departure.name);
    }
    return false;
  }
  departure.attachment = {*id, departure.name};
  for (const Object& work : works.is_present() ? *works : Objects()) {
    departure.works.push_back(read_work(work));
  }
  if (cluster.is_absent()) {
    return true;
  }
  departure.cluster = read_cluster(*cluster);
  departure.member_id = departure.cluster->id;
  if (const auto& secret = departure.cluster->secret ? departure.cluster->secret
                                                     : departure.cluster->impersonator_secret) {
    departure.cluster_namespace = secret->ns;
  }
  if (departure.cluster->mode != departure.mode) {
    plan.failures.push_back(wrong_mode(departure));
    return false;
  }
  return true;
}

/// Whether karmadactl or karmada-agent created the attachment: the Cluster exists, but neither the
/// Cluster nor any ServiceAccount on the member lists the attachment in its annotation.
bool is_unrecorded(View& view, const Departure& departure) {
  if (!departure.cluster || serves(departure.cluster->object, departure.attachment)) {
    return false;
  }
  const auto marked = view.list(*departure.reach,
                                {.type = kinds::k_service_account,
                                 .label_selector = k_deployed_by_label,
                                 .metadata_only = true},
                                Keep::once);
  return marked.is_present() &&
         std::none_of(marked->begin(), marked->end(),
                      [&](const Object& account) { return serves(account, departure.attachment); });
}

/// The agent's credentials cannot suspend the binding of a finished Job, so another cluster could
/// run the Job again. If there is another cluster, this refuses the detach, or warns with
/// `--force`.
void check_finished_jobs(View& view, Plan& plan, const Departure& departure) {
  std::vector<std::string> jobs;
  for (const Work& work : departure.borrowed ? departure.works : std::vector<Work>()) {
    if (removal::has_finished_job(work.object) && !work.object.is_terminating()) {
      jobs.push_back(describe_manifest(work.manifests.front()));
    }
  }
  const auto clusters = jobs.empty() ? Objects() : view.list(k_hub, {kinds::k_cluster}, Keep::once);
  if (clusters.is_present() && clusters->size() <= 1) {
    return;
  }
  const std::string cause = "another cluster may run " + kubeio::first_few(jobs) +
                            " again, which the agent's credentials cannot prevent";
  if (departure.force) {
    plan.notes.push_back({Note::Kind::warning, departure.name, "", cause});
  } else {
    plan.failures.push_back({.kind = ErrorKind::refused,
                             .cluster = departure.name,
                             .cause = cause + "; nothing was changed",
                             .next = departure.finish_command});
  }
}

/// Retries the reads on the member that have failed, for a short time. If they keep failing, a
/// detach that has only the stored token is refused unless it is forced: that token is deleted with
/// the Cluster, so running the same command again could not finish the job.
void check_looks(View& view, Plan& plan, const Departure& departure) {
  auto errors = unfinished_checks(view, departure);
  if (errors.empty()) {
    return;
  }
  const Time due = view.since("a look at the member fails") +
                   std::min<Duration>(k_look_patience, patience(departure));
  if (view.now() < due) {
    plan.await({errors.front()}).revisit_at(due);
  } else if (!departure.member && !departure.force) {
    errors.back().next =
        "nothing was changed; fix the cause and run the same command again, or, to detach the "
        "member now and finish later, use its kubeconfig: " +
        departure.finish_command;
    plan.failures.insert(plan.failures.end(), errors.begin(), errors.end());
  }
}

void note_unproven(Plan& plan, const Departure& departure) {
  for (const ObjectRef& ref : departure.unproven) {
    plan.notes.push_back({Note::Kind::kept, departure.name, describe(ref),
                          "nothing shows that it belongs to this control plane",
                          "if no control plane needs it: " + hints::reset(departure.name)});
  }
}

Error refusal_of_unproven(const Departure& departure) {
  std::vector<std::string> names;
  for (const ObjectRef& ref : departure.unproven) {
    names.push_back(describe(ref));
  }
  return {
      .kind = ErrorKind::refused,
      .cluster = departure.name,
      .cause = fmt::format("it is not attached to this control plane, and another one may be using "
                           "{}; nothing was changed",
                           kubeio::first_few(names)),
      .next = "detach it from the control plane that it is attached to; or, if there is none: " +
              hints::reset(departure.name)};
}

Error no_trace(const Departure& departure) {
  const std::string gap =
      departure.leftovers_gap.empty()
          ? ""
          : ", though some objects could not be listed: " + departure.leftovers_gap;
  return {
      .cluster = departure.name,
      .cause = fmt::format("no cluster of this name is attached, and there is no trace of one on "
                           "the control plane{}{}",
                           departure.reach ? " or the member" : "", gap),
      .next = (departure.reach
                   ? "check the name; to remove what a lost control plane has left on the member: "
                   : "check the name; to finish an earlier detach, give --cluster-kubeconfig, or "
                     "clean up only the member: ") +
              hints::reset(departure.name)};
}

/// Runs every check, and fills in `departure`. `has_trace` is set if anything of the attachment
/// exists on either side.
Plan examine(View& view, Departure& departure, Time started, bool& has_trace) {
  Plan plan;
  if (!read_hub(view, plan, departure) || !reach_member(view, plan, departure)) {
    return plan;
  }
  check_keeping(plan, departure);
  departure.attachment.unrecorded = departure.reach && is_unrecorded(view, departure);
  find_leftovers(view, plan, departure);
  const auto home =
      view.get(k_hub, {kinds::k_namespace, "", execution_namespace(departure.name)}, Keep::once);
  const bool on_member = trace_member(view, plan, departure);
  const bool on_hub = trace_hub(view, plan, departure);
  has_trace = departure.cluster || home.is_present() || on_member || on_hub || departure.borrowed ||
              !departure.leftovers.empty();
  if (departure.mode == SyncMode::push && !departure.cluster && !departure.agents.empty()) {
    plan.failures.push_back(wrong_mode(departure));
  }
  if (!departure.reach && (has_trace || departure.member)) {
    judge_reach(view, plan, departure, started);
  }
  check_powers(view, plan, departure);
  if (!has_trace || !judge_works(view, plan, departure)) {
    return plan;
  }
  refuse_volume_losses(view, plan, departure);
  check_finished_jobs(view, plan, departure);
  check_looks(view, plan, departure);
  preview_workloads(view, plan, departure);
  note_unproven(plan, departure);
  return plan;
}

}  // namespace

Plan survey(View& view, const DetachRequest& request, Time started,
            std::optional<Departure>& found) {
  Departure departure{request};
  bool has_trace = false;
  Plan plan = examine(view, departure, started, has_trace);
  found.reset();
  // Print no preview until every read is answered, since a partial one would mislead.
  if (!plan.is_settled() || view.has_unanswered()) {
    plan.notes.clear();
  } else if (has_trace) {
    found = std::move(departure);
  } else if (!departure.unproven.empty()) {
    plan.failures.push_back(refusal_of_unproven(departure));
  } else if (!request.ignore_not_found) {
    plan.failures.push_back(no_trace(departure));
  } else if (!departure.leftovers_gap.empty()) {
    plan.notes.push_back({Note::Kind::warning, request.name, "", no_trace(departure).cause});
  }
  return plan;
}

}  // namespace core
