#include "commands/util/detach_options.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "commands/util/member_reports.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/detach/detach.hpp"
#include "core/operations/detach/preflight.hpp"
#include "core/operations/detach/report.hpp"
#include "core/operations/detach/verdicts.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;
using core::SyncMode;

/// Returns the command that detaches the cluster in sync mode `as`, for use in messages. It never
/// repeats --delete-volumes.
Hint command_line(const Arguments& args, const core::DetachRequest& request, SyncMode as) {
  core::hints::Words more;
  if (args.given("cluster-namespace")) {
    more = {"--cluster-namespace", request.cluster_namespace};
  }
  if (request.keeps_workloads) {
    more.emplace_back("--keep-workloads");
  }
  return core::hints::detach(request.name, as, more);
}

/// The progress of one member's detach.
struct DetachTarget {
  core::DetachRequest request;
  core::Outcome outcome;
  std::optional<kubeio::Time> started;
  /// How much of `--wait` the preflight checks used. Time spent queued behind other members, or at
  /// the prompt, does not count.
  kubeio::Duration spent{};
  /// Unset until the preflight checks pass, and if there is nothing to detach.
  std::optional<core::DetachState> found;
  std::shared_ptr<core::Driver> own_driver;  ///< See `MemberDetach::driver`.
  bool has_ended = false;                    ///< See `MemberDetach::ended`.
  std::vector<core::Note> withheld_notes;    ///< The preview, until it is known to be true.

  [[nodiscard]] bool can_proceed() const { return found && outcome.errors.empty(); }
};

core::Phase preflight_phase(DetachTarget& target) {
  target.started.reset();
  const auto reconcile = [&target](core::View& view) {
    target.started = target.started.value_or(view.now());
    target.spent = view.now() - *target.started;
    return core::detach_preflight(view, target.request, *target.started, target.found);
  };
  return {.title =
              "Finding what " + target.request.name + " has on the control plane and on the member",
          .reconcile = reconcile,
          .limit = std::max<kubeio::Duration>(target.request.wait, 3s)};
}

/// Repeats the preflight checks and then detaches, because the first results may be stale after a
/// prompt or a wait in the queue. If the user confirmed, the job refuses to delete more objects
/// than the prompt counted, or any volume that the first checks did not list.
core::Job recheck_and_detach_job(DetachTarget& target, bool was_confirmed) {
  core::Phase again = preflight_phase(target);
  again.reread = true;
  again.reconcile = [&target, preflight = again.reconcile, was_confirmed,
                     most = target.found->deletion_count,
                     volumes = target.found->volumes_to_delete](core::View& view) {
    core::Plan plan = preflight(view);
    const auto was_named = [&](const std::string& one) { return kubeio::contains(volumes, one); };
    const auto& found = target.found;
    if (was_confirmed && found &&
        (found->deletion_count > most || !std::all_of(found->volumes_to_delete.begin(),
                                                      found->volumes_to_delete.end(), was_named))) {
      return core::Plan::failing(
          {.kind = ErrorKind::refused,
           .cluster = target.request.name,
           .cause = "more would be deleted from the member than you confirmed",
           .next = "run the same command again"});
    }
    if (target.found) {
      plan.next_phases = core::detach_job(*target.found, target.request.wait - target.spent).phases;
    }
    return plan;
  };
  target.outcome.notes.clear();
  return {target.request.name, {again}};
}

/// Runs the job that `job_for` returns for each member, if any. Returns false if interrupted.
bool run_each(core::Driver& driver, std::vector<DetachTarget>& targets, std::size_t parallelism,
              const std::function<std::optional<core::Job>(DetachTarget&)>& job_for) {
  std::vector<core::Outcome> outcomes(targets.size());
  const auto shared_job = [&](std::size_t i) {
    return targets[i].own_driver ? std::nullopt : job_for(targets[i]);
  };
  bool goes_on = run_for_each(driver, outcomes, shared_job, parallelism);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    DetachTarget& target = targets[i];
    if (auto job = target.own_driver ? job_for(target) : std::nullopt) {
      outcomes[i] = goes_on ? target.own_driver->run(std::move(*job)) : not_started_outcome();
      goes_on = goes_on && !is_interrupted(outcomes[i]);
    }
    append_outcome(target.outcome, outcomes[i]);
  }
  return goes_on;
}

/// Runs the preflight checks, and shows the previews. Whether a copy is a workload's only one
/// depends on which other members are detached, so the previews of several members wait until it is
/// known which of them have passed. Returns false if interrupted.
bool check_and_preview(Context& context, std::vector<DetachTarget>& targets,
                       std::size_t parallelism) {
  const auto names = std::make_shared<std::set<std::string>>();
  for (DetachTarget& target : targets) {
    names->insert(target.request.name);
    target.request.all_detaching = names;
  }
  const auto check = [&](DetachTarget& target) -> std::optional<core::Job> {
    core::Phase phase = preflight_phase(target);
    if (targets.size() > 1) {
      phase.reconcile = [&target, preflight = phase.reconcile](core::View& view) {
        core::Plan plan = preflight(view);
        target.withheld_notes = std::exchange(plan.notes, {});
        return plan;
      };
    }
    return target.has_ended ? std::nullopt : std::optional(core::Job{target.request.name, {phase}});
  };
  if (!run_each(context.driver(), targets, parallelism, check)) {
    return false;
  }
  for (const DetachTarget& target : targets) {
    if (!target.outcome.errors.empty()) {
      names->erase(target.request.name);
    }
  }
  const auto preview = [&](DetachTarget& target) -> std::optional<core::Job> {
    if (target.can_proceed() && names->size() < targets.size()) {
      return core::Job{target.request.name, {preflight_phase(target)}};
    }
    auto& notes = target.outcome.notes;
    for (const core::Note& note : target.withheld_notes) {
      if (std::find(notes.begin(), notes.end(), note) == notes.end()) {
        context.console.progress().noted(target.request.name, note);
        notes.push_back(note);
      }
    }
    return std::nullopt;
  };
  return run_each(context.driver(), targets, parallelism, preview);
}

Report report_detach_targets(std::vector<DetachTarget>& targets, bool is_cut_short) {
  std::vector<MemberResult> results;
  std::vector<std::string> names;
  for (DetachTarget& target : targets) {
    if (is_cut_short && target.can_proceed()) {
      target.outcome.errors.push_back({.kind = ErrorKind::interrupted,
                                       .cause = "interrupted before any member was detached",
                                       .next = "run the same command again to finish"});
    }
    if (!target.found) {
      target.outcome.notes.clear();
    } else {
      core::offer_reset(target.outcome.notes, *target.found);
    }
    names.push_back(target.request.name);
    results.push_back(
        {names.back(), target.found ? "detached" : "absent", std::move(target.outcome)});
  }
  Report report = report_members(results);
  kubeio::Json fields = report.fields.json();
  fields["clusters"] = names;
  report.fields = kubeio::Object(std::move(fields));
  return report;
}

/// If any member would lose a volume, refuses all members and returns true. The others must stay
/// too, because detaching a member moves its workloads onto the remaining members.
bool refuse_all_for_volumes(std::vector<DetachTarget>& targets) {
  std::vector<std::string> names;
  for (const DetachTarget& target : targets) {
    const auto& errors = target.outcome.errors;
    if (std::any_of(errors.begin(), errors.end(),
                    [](const Error& error) { return error.reason == core::k_destroys_volume; })) {
      names.push_back(target.request.name);
    }
  }
  for (DetachTarget& target : targets) {
    if (!names.empty() && target.can_proceed()) {
      target.found.reset();
      target.outcome.errors.push_back(
          {.kind = ErrorKind::refused,
           .cluster = target.request.name,
           .cause =
               "this member is not detached, because the same command would delete volumes of " +
               kubeio::first_few(names)});
    }
  }
  return !names.empty();
}

/// Returns the confirmation prompt, or an empty string if no propagated object would be deleted.
std::string confirmation_prompt(const std::vector<DetachTarget>& targets) {
  std::size_t doomed = 0;
  std::vector<std::string> names;
  std::vector<std::string> only_copies;
  std::size_t volumes = 0;
  for (const DetachTarget& target : targets) {
    if (const auto& found = target.found; target.can_proceed() && found->deletion_count > 0) {
      doomed += found->deletion_count;
      volumes += found->volumes_to_delete.size();
      names.push_back(found->name);
      std::copy_if(found->only_copies.begin(), found->only_copies.end(),
                   std::back_inserter(only_copies),
                   [&](const std::string& one) { return !kubeio::contains(only_copies, one); });
    }
  }
  if (doomed == 0) {
    return "";
  }
  const char* loss = names.size() > 1 ? ", with every copy of " : ", with the only copy of ";
  return fmt::format("Delete {}{} from {}{}?",
                     volumes == 0 ? "" : kubeio::counted(volumes, "volume") + " and ",
                     kubeio::counted(doomed, "propagated object"), kubeio::first_few(names),
                     only_copies.empty() ? "" : loss + kubeio::first_few(only_copies));
}

}  // namespace

const char* const k_detach_help =
    "Everything that Karmada propagated to the member is DELETED from it, unless you pass "
    "--keep-workloads. The command lists those objects first. If a volume would be deleted too, it "
    "refuses unless you pass --delete-volumes. Finally it deletes the ServiceAccounts, roles and "
    "tokens that were created to attach the member, on the member and on the control plane.\n\n"
    "These objects stay on the member: objects that a policy preserves, a Namespace or CRD that "
    "also holds other objects, objects that cannot be checked, and everything that these depend "
    "on.\n\n"
    "The command ends within --wait, and reports whatever blocks it. Running it again finishes the "
    "detach, even after the Cluster is deleted.";

std::vector<Flag> detach_flags(std::vector<Flag> own) {
  own.insert(
      own.end(),
      {karmada_context_flag(),
       {.name = "cluster-namespace",
        .default_value = core::k_cluster_namespace,
        .help = "The namespace of the member's credentials, used only if no Cluster names one",
        .value_name = "NAME"},
       wait_flag("1m", "How long the detach may take"),
       bool_flag("force",
                 "Detach even an unreachable member, remove the finalizers that still block when "
                 "--wait runs out, and list what remains"),
       bool_flag("keep-workloads",
                 "Leave all propagated objects running on the member, without Karmada's labels and "
                 "annotations"),
       bool_flag(
           "delete-volumes",
           "Also delete the PersistentVolumeClaims and PersistentVolumes that were propagated, or "
           "that a propagated object owns; --yes and --force do not imply this"),
       bool_flag("yes", "Do not ask before deleting workloads", 'y'),
       bool_flag("ignore-not-found", "Succeed even if nothing is found for the cluster name"),
       dry_run_flag()});
  return own;
}

Result<core::DetachRequest> read_detach_request(const Context& context, const std::string& name,
                                                SyncMode mode) {
  const Arguments& args = context.args;
  core::DetachRequest request{.name = name,
                              .mode = mode,
                              .cluster_namespace = args.text("cluster-namespace"),
                              .wait = args.duration("wait"),
                              .force = args.flag("force"),
                              .keeps_workloads = args.flag("keep-workloads"),
                              .deletes_volumes = args.flag("delete-volumes"),
                              .ignore_not_found = args.flag("ignore-not-found")};
  if (request.wait <= 0s) {
    return fail_usage("--wait must be positive", "try --wait 1m");
  }
  if (request.keeps_workloads && request.deletes_volumes) {
    return fail_usage("--keep-workloads and --delete-volumes contradict each other",
                      "give one of them");
  }
  request.finish_command = command_line(args, request, mode);
  request.other_command =
      command_line(args, request, mode == SyncMode::push ? SyncMode::pull : SyncMode::push);
  return all_ok(check_cluster_name(name),
                kubeio::check_dns_label("the cluster namespace", request.cluster_namespace))
      .map([&] { return request; });
}

Result<Report> detach(Context& context, const std::vector<MemberDetach>& members,
                      std::size_t parallelism) {
  core::Driver& driver = context.driver();
  std::vector<DetachTarget> targets;
  for (const MemberDetach& member : members) {
    targets.push_back({.request = member.request,
                       .outcome = member.ended.value_or(core::Outcome()),
                       .own_driver = member.driver,
                       .has_ended = member.ended.has_value()});
    const kubeio::Connection& control_plane = member.request.control_plane;
    targets.back().request.control_plane = {.server = control_plane.server, .ca = control_plane.ca};
    parallelism = member.driver ? 1 : parallelism;
  }
  if (!check_and_preview(context, targets, parallelism)) {
    return report_detach_targets(targets, true);
  }
  if (refuse_all_for_volumes(targets)) {
    return report_detach_targets(targets, false);
  }
  const std::string asked = confirmation_prompt(targets);
  const bool asks = !asked.empty() && !context.args.flag("yes") && !context.args.flag("dry-run") &&
                    context.console.can_ask();
  if (asks && !context.console.confirm(asked)) {
    return fail({.kind = ErrorKind::refused, .cause = "not confirmed; nothing was changed"});
  }
  const auto keep = [](DetachTarget& target) {
    return target.can_proceed() && target.found->keeps_workloads
               ? std::optional(core::keep_workloads_job(*target.found, target.request.wait))
               : std::nullopt;
  };
  // With --keep-workloads, every member must have its workloads preserved before any Cluster is
  // deleted. Otherwise the scheduler would move that Cluster's replicas onto the other members.
  if (targets.size() > 1 && !run_each(driver, targets, SIZE_MAX, keep)) {
    return report_detach_targets(targets, true);
  }
  const bool is_stale = asks || (targets.size() > parallelism && !context.args.flag("dry-run"));
  run_each(driver, targets, parallelism, [&](DetachTarget& target) -> std::optional<core::Job> {
    if (!target.can_proceed()) {
      return std::nullopt;
    }
    return is_stale ? recheck_and_detach_job(target, asks)
                    : core::detach_job(*target.found, target.request.wait - target.spent);
  });
  return report_detach_targets(targets, false);
}

}  // namespace commands
