#include "commands/detaching.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "commands/common.hpp"
#include "commands/many_members.hpp"
#include "core/lifecycle/detach.hpp"
#include "core/lifecycle/survey.hpp"
#include "kubeio/text.hpp"
#include "kubeio/validation.hpp"

namespace commands {
namespace {

using Type = Flag::Type;
using namespace std::chrono_literals;
using core::SyncMode;
using kubeio::shell_word;

const char* hub_flag(SyncMode mode) {
  return mode == SyncMode::push ? "kubeconfig" : "karmada-config";
}

/// The line that detaches the cluster as a member of mode `as`, with what the user has typed.
std::string command_line(const Context& context, const core::DetachRequest& request, SyncMode as) {
  const Arguments& args = context.args;
  std::string line = fmt::format("{} {} {}", context.program,
                                 as == SyncMode::push ? "unjoin" : "unregister", request.name);
  const auto add = [&](const char* flag, const std::string& value, const char* otherwise = "") {
    if (!value.empty() || *otherwise != '\0') {
      line += fmt::format(" --{} {}", flag, value.empty() ? otherwise : shell_word(value));
    }
  };
  add(hub_flag(as), args.text(hub_flag(request.mode)),
      as == SyncMode::pull || request.mode == SyncMode::pull ? "KARMADA_KUBECONFIG" : "");
  add("karmada-context", args.text("karmada-context"));
  add("cluster-kubeconfig", args.text("cluster-kubeconfig"), "MEMBER_KUBECONFIG");
  add("cluster-context", args.text("cluster-context"));
  add("cluster-namespace", args.given("cluster-namespace") ? request.cluster_namespace : "");
  return line + (request.keeps_workloads ? " --keep-workloads" : "");
}

/// One member on its way out.
struct Leaver {
  core::DetachRequest request;
  core::Outcome outcome;
  std::optional<kubeio::Time> started;
  /// How much of `--wait` the survey took. The wait for a turn, or for the user, does not count.
  kubeio::Duration spent{};
  std::optional<core::Departure> found;

  [[nodiscard]] bool goes_on() const { return found && outcome.errors.empty(); }
};

core::Stage survey_stage(Leaver& leaver) {
  leaver.started.reset();
  const auto decide = [&leaver](core::View& view) {
    leaver.started = leaver.started.value_or(view.now());
    leaver.spent = view.now() - *leaver.started;
    return core::survey(view, leaver.request, *leaver.started, leaver.found);
  };
  return {.title = "Finding what " + leaver.request.name + " has on each side",
          .decide = decide,
          .limit = std::max<kubeio::Duration>(leaver.request.wait, 3s)};
}

/// After a wait, what the first survey has found may no longer be so.
core::Job resurveying_job(Leaver& leaver, bool was_confirmed) {
  core::Stage again = survey_stage(leaver);
  again.reread = true;
  again.decide = [&leaver, survey = again.decide,
                  most = was_confirmed ? leaver.found->doomed : SIZE_MAX](core::View& view) {
    core::Plan plan = survey(view);
    if (leaver.found && leaver.found->doomed > most) {
      return core::Plan::failing({.kind = ErrorKind::refused,
                                  .cluster = leaver.request.name,
                                  .cause = "more has been propagated to it since you were asked",
                                  .next = "run the same command again"});
    }
    if (leaver.found) {
      plan.then = core::detach_job(*leaver.found, leaver.request.wait - leaver.spent).stages;
    }
    return plan;
  };
  leaver.outcome.notes.clear();
  return {leaver.request.name, {again}};
}

/// Runs a job for each leaver that it is made for. False if that was interrupted.
bool run_each(core::Driver& driver, std::vector<Leaver>& leavers, std::size_t at_once,
              const std::function<std::optional<core::Job>(Leaver&)>& job_for) {
  std::vector<core::Job> jobs;
  std::vector<Leaver*> chosen;
  for (Leaver& leaver : leavers) {
    if (auto job = job_for(leaver)) {
      jobs.push_back(std::move(*job));
      chosen.push_back(&leaver);
    }
  }
  const auto outcomes = driver.run(std::move(jobs), at_once);
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    absorb(chosen[i]->outcome, outcomes[i]);
  }
  return std::none_of(outcomes.begin(), outcomes.end(), is_interrupted);
}

Report report_leavers(std::vector<Leaver>& leavers, bool is_cut_short) {
  std::vector<MemberResult> results;
  std::vector<std::string> names;
  for (Leaver& leaver : leavers) {
    if (is_cut_short && leaver.goes_on()) {
      leaver.outcome.errors.push_back({.kind = ErrorKind::interrupted,
                                       .cause = "interrupted before any member was detached",
                                       .next = "run the same command again to finish"});
    }
    if (!leaver.found) {
      leaver.outcome.notes.clear();
    }
    names.push_back(leaver.request.name);
    results.push_back(
        {names.back(), leaver.found ? "detached" : "absent", std::move(leaver.outcome)});
  }
  Report report = report_members(results);
  kubeio::Json fields = report.fields.json();
  fields["clusters"] = names;
  report.fields = kubeio::Object(std::move(fields));
  return report;
}

/// Empty if no workload is to be deleted.
std::string question(const std::vector<Leaver>& leavers) {
  std::size_t doomed = 0;
  std::vector<std::string> names;
  std::vector<std::string> only_copies;
  for (const Leaver& leaver : leavers) {
    if (const auto& found = leaver.found; leaver.goes_on() && found->doomed > 0) {
      doomed += found->doomed;
      names.push_back(found->name);
      only_copies.insert(only_copies.end(), found->only_copies.begin(), found->only_copies.end());
    }
  }
  if (doomed == 0) {
    return "";
  }
  return fmt::format(
      "Delete {} from {}{}?", kubeio::counted(doomed, "propagated object"),
      kubeio::first_few(names),
      only_copies.empty() ? "" : ", with the only copy of " + kubeio::first_few(only_copies));
}

}  // namespace

const char* const k_detach_help =
    "Everything that Karmada propagated to the member is DELETED from it, unless --keep-workloads "
    "is given. It is listed first. A "
    "namespace or CRD that also holds something else is kept, and so is whatever a policy "
    "preserves. "
    "Then the accounts, roles and tokens that were made for the attachment go, on both sides.\n\n"
    "It ends within --wait, and names what is in the way. Running it again finishes the job, even "
    "after the Cluster has gone.";

std::vector<Flag> detach_flags(std::vector<Flag> own) {
  own.insert(
      own.end(),
      {karmada_context_flag(),
       {.name = "cluster-namespace",
        .fallback = core::k_cluster_namespace,
        .help = "The namespace of the member's credentials, if no Cluster records it",
        .value_name = "NAME"},
       {.name = "wait", .type = Type::duration, .fallback = "1m", .help = "How long it may take"},
       {.name = "force",
        .type = Type::boolean,
        .help = "Detach a member that is gone, remove the finalizers still in the way as --wait "
                "runs out, and list what remains"},
       {.name = "keep-workloads",
        .type = Type::boolean,
        .help =
            "Leave everything that was propagated running on the member, without Karmada's marks"},
       {.name = "yes",
        .type = Type::boolean,
        .help = "Do not ask before deleting workloads",
        .shorthand = 'y'},
       {.name = "ignore-not-found",
        .type = Type::boolean,
        .help = "Succeed if there is no trace of the name"},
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
                              .ignore_not_found = args.flag("ignore-not-found")};
  if (request.wait <= 0s) {
    return fail(
        {.kind = ErrorKind::usage, .cause = "--wait must be positive", .next = "try --wait 1m"});
  }
  request.finish_command = command_line(context, request, mode);
  request.other_command =
      command_line(context, request, mode == SyncMode::push ? SyncMode::pull : SyncMode::push);
  return kubeio::check_dns_label("the cluster name", name, core::k_max_cluster_name)
      .and_then([&] {
        return kubeio::check_dns_label("the cluster namespace", request.cluster_namespace);
      })
      .map([&] { return request; });
}

Report detach(Context& context, core::Driver& driver,
              const std::vector<core::DetachRequest>& requests, std::size_t at_once) {
  const auto names = std::make_shared<std::set<std::string>>();
  std::vector<Leaver> leavers;
  for (const auto& request : requests) {
    names->insert(request.name);
    leavers.push_back({request});
    leavers.back().request.companions = names;
  }
  const auto survey = [](Leaver& leaver) {
    return core::Job{leaver.request.name, {survey_stage(leaver)}};
  };
  if (!run_each(driver, leavers, at_once, survey)) {
    return report_leavers(leavers, true);
  }
  const std::string asked = question(leavers);
  const bool asks = !asked.empty() && !context.args.flag("yes") && !context.args.flag("dry-run") &&
                    context.console.can_ask();
  if (asks && !context.console.confirm(asked)) {
    return Report::failure(
        {.kind = ErrorKind::refused, .cause = "not confirmed; nothing was changed"});
  }
  const auto keep = [](Leaver& leaver) {
    return leaver.goes_on() && leaver.found->keeps_workloads
               ? std::optional(core::keeping_job(*leaver.found, leaver.request.wait))
               : std::nullopt;
  };
  if (leavers.size() > 1 && !run_each(driver, leavers, SIZE_MAX, keep)) {
    return report_leavers(leavers, true);
  }
  const bool is_stale = asks || (leavers.size() > at_once && !context.args.flag("dry-run"));
  run_each(driver, leavers, at_once, [&](Leaver& leaver) -> std::optional<core::Job> {
    if (!leaver.goes_on()) {
      return std::nullopt;
    }
    return is_stale ? resurveying_job(leaver, asks)
                    : core::detach_job(*leaver.found, leaver.request.wait - leaver.spent);
  });
  return report_leavers(leavers, false);
}

}  // namespace commands
