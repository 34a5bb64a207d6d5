#include "core/operations/attach/join.hpp"

#include "commands/util/attach_options.hpp"
#include "commands/util/invitation_folder.hpp"
#include "commands/util/join_targets.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "core/operations/attach/join_many.hpp"
#include "core/operations/attach/register.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;

/// How long a fleet file's pull member gets by default, since its node has to pull an image.
constexpr kubeio::Duration k_agent_wait = 5min;

Result<> read_impersonation(const Arguments& args, kubeio::Connection& control_plane) {
  const kubeio::Impersonation as{args.text("karmada-as"), args.text("karmada-as-uid"),
                                 args.list("karmada-as-group")};
  if (!as.user.empty()) {
    control_plane.impersonate = as;
  } else if (as != kubeio::Impersonation()) {
    return fail_usage("--karmada-as-group and --karmada-as-uid need --karmada-as");
  }
  return {};
}

Result<> check_join_selection(const Arguments& args) {
  const bool has_name = !args.positional.empty();
  const int ways = static_cast<int>(has_name) + static_cast<int>(args.given("filename")) +
                   static_cast<int>(args.flag("all-contexts"));
  if (ways != 1) {
    return fail_usage(ways == 0 ? "join needs NAME, -f FILE or --all-contexts"
                                : "join takes only one of NAME, -f FILE and --all-contexts");
  }
  for (const std::string flag : {"output-dir", "update-cluster"}) {
    if (args.given(flag) && !args.given("filename")) {
      return fail_usage("--" + flag + " can only go with -f", "for one member, use invite");
    }
  }
  for (const std::string flag : {"cluster-context", "cluster-api-endpoint"}) {
    if (!has_name && args.given(flag)) {
      return fail_usage("--" + flag + " can only go with one name",
                        "set it for each member in a fleet file");
    }
  }
  return {};
}

/// `wait` is the value of `--wait`, or zero in a dry run.
core::AttachJob attach_job_for(const Arguments& args, const JoinTarget& target,
                               const kubeio::Connection& control_plane, kubeio::Duration wait) {
  if (!target.pull) {
    return [&target, wait](kubeio::Time now) {
      return core::join_job(target.cluster_options, now, wait);
    };
  }
  core::RegisterRequest request{*target.pull};
  request.administrator = control_plane;
  request.discovery_timeout = target.pull->wait;
  request.wait = request.agent.replicas == 0        ? 0s
                 : wait == 0s || args.given("wait") ? wait
                                                    : k_agent_wait;
  return [request](kubeio::Time now) { return core::register_job(request, now); };
}

Result<Report> join_many(Context& context, const std::vector<JoinTarget>& targets,
                         const kubeio::Connection& control_plane, kubeio::Duration wait,
                         std::size_t parallelism) {
  core::SeenClusterIds seen_ids{.skips_duplicates = context.args.flag("all-contexts")};
  std::map<std::string, core::Invitation> invitations;
  std::vector<core::Job> jobs;
  for (const JoinTarget& target : targets) {
    if (!target.folder.empty()) {
      core::InviteRequest request = *target.pull;
      request.control_plane = control_plane;
      request.updates_cluster = context.args.flag("update-cluster");
      auto job = core::invite_job(request, invitations[target.cluster_options.name]);
      if (!job) {
        return fail(job.error());
      }
      jobs.push_back(std::move(*job));
    } else if (target.errors.empty()) {
      context.driver().connect(target.cluster_options.member, target.connection);
      jobs.push_back(
          core::fleet_join_job(target.cluster_options, wait, seen_ids,
                               attach_job_for(context.args, target, control_plane, wait)));
    }
  }
  auto outcomes = context.driver().run(std::move(jobs), parallelism);
  auto next = outcomes.begin();
  std::vector<MemberResult> results;
  std::vector<std::string> lines;
  for (const JoinTarget& target : targets) {
    const std::string& name = target.cluster_options.name;
    MemberResult& result = results.emplace_back(MemberResult{
        name, seen_ids.skipped.contains(name) ? "skipped" : "joined",
        target.errors.empty() ? std::move(*next++) : core::Outcome{.errors = target.errors}});
    if (!target.folder.empty() && result.outcome.errors.empty()) {
      result.success = "invited";
      const auto paths =
          write_invitation_folder(context, target.folder, invitations[name], result.outcome);
      const auto written = written_lines(context.args, paths);
      lines.insert(lines.end(), written.begin(), written.end());
    }
  }
  Report report = report_members(results);
  report.lines = std::move(lines);
  for (const MemberResult& result : results) {
    if (result.outcome.errors.empty() && result.success == "joined" &&
        !context.args.flag("dry-run")) {
      report.lines.push_back(joined_line(result.name));
    }
  }
  return report;
}

Result<Report> run_join(Context& context) {
  const Arguments& args = context.args;
  const auto wait = read_attach_wait(args);
  const auto parallelism = read_parallel(args);
  if (const auto valid = all_ok(check_join_selection(args), wait, parallelism); !valid) {
    return fail(valid.error());
  }
  const bool takes_all = args.flag("all-contexts");
  const auto targets = takes_all                 ? join_targets_in_kubeconfig(context)
                       : args.positional.empty() ? join_targets_in_file(context)
                                                 : std::vector{named_join_target(context)};
  if (!targets) {
    return fail(targets.error());
  }
  // Kubeconfigs often have stale contexts, so with --all-contexts an invalid one fails only its own
  // member. An error in the flags or in a fleet file rejects the whole command.
  std::vector<Error> invalid;
  for (const JoinTarget& target : *targets) {
    invalid.insert(invalid.end(), target.errors.begin(), target.errors.end());
  }
  if (!takes_all && !invalid.empty()) {
    return Report{.outcome = {.errors = std::move(invalid)}};
  }
  auto control_plane = load_control_plane(context);
  if (const auto as = control_plane ? read_impersonation(args, control_plane->connection)
                                    : fail(control_plane.error());
      !as) {
    return fail(as.error());
  }
  context.driver().connect(core::k_control_plane, control_plane->connection);
  if (args.positional.empty()) {
    return join_many(context, *targets, control_plane->connection, *wait, *parallelism);
  }
  const core::ClusterRegisterOptions& cluster_options = targets->front().cluster_options;
  context.driver().connect(cluster_options.member, targets->front().connection);
  return attach(context, core::join_job(cluster_options, context.loop.now(), *wait),
                cluster_options);
}

}  // namespace

Command join_command() {
  return {.name = "join",
          .arguments = "[NAME]",
          .max_arguments = 1,
          .summary = "Attach clusters in push mode, or the members of a fleet file",
          .description =
              "Creates a ServiceAccount with administrator rights on the member, stores its token "
              "on the control plane, and creates the Cluster. The control plane then connects to "
              "the member. A fleet file may list pull members too, whose agents are deployed with "
              "no bootstrap token, or invited.\n\n"
              "All checks run before the first write. Exit code 0 means that the member is Ready. "
              "Running the command again is safe, and finishes an interrupted run. With several "
              "members, the failure of one does not stop the others.",
          .examples = {{"Attach a cluster",
                        "join edge-1 --kubeconfig karmada.yaml --cluster-kubeconfig edge-1.yaml"},
                       {"See what that would create",
                        "join edge-1 --cluster-kubeconfig edge-1.yaml --dry-run"},
                       {"Attach the members in a fleet file, or update them to match the file",
                        "join -f fleet.yaml"},
                       {"Attach every cluster of a kubeconfig",
                        "join --all-contexts --cluster-kubeconfig edges.yaml"},
                       {"If the control plane must use a different address than your kubeconfig",
                        "join edge-1 --cluster-kubeconfig edge-1.yaml --cluster-api-endpoint "
                        "https://edge-1.example:6443"}},
          .flags = attach_flags(
              {karmada_context_flag(),
               cluster_kubeconfig_flag(
                   "The member's kubeconfig (default: $KUBECONFIG, then ~/.kube/config)"),
               cluster_context_flag(),
               {.name = "filename",
                .help = "A fleet file that lists the members, or - for stdin",
                .value_name = "FILE",
                .shorthand = 'f'},
               bool_flag("all-contexts",
                         "Attach every context in --cluster-kubeconfig, and name each member after "
                         "its context"),
               parallel_flag(),
               {.name = "output-dir",
                .help = "Invite each pull member of the fleet file that names no kubeconfig or "
                        "context into DIR/NAME",
                .value_name = "DIR"},
               update_cluster_flag(),
               cluster_api_endpoint_flag(),
               cluster_ca_file_flag(),
               {.name = "cluster-proxy-url",
                .help = "The proxy through which the control plane reaches the member (default: "
                        "the proxy in the member's kubeconfig)",
                .value_name = "URL"},
               {.name = "karmada-as",
                .help = "A user to impersonate on the control plane",
                .value_name = "USER"},
               {.name = "karmada-as-group",
                .type = Flag::Type::array,
                .help = "A group to impersonate with --karmada-as; may be repeated",
                .value_name = "GROUP"},
               {.name = "karmada-as-uid",
                .help = "The UID to impersonate with --karmada-as",
                .value_name = "UID"}},
              "1m"),
          .run = run_join};
}

}  // namespace commands
