#include "sandbox/sandbox.hpp"

#include <fmt/core.h>

#include "commands/util/options.hpp"
#include "core/controllers/manager/install_apis.hpp"
#include "kubeio/base/text.hpp"
#include "sandbox/kubelet.hpp"

namespace commands {
namespace {

using Action =
    std::function<Result<Report>(Context&, const sandbox::Runtime&, const sandbox::Folder&)>;

Result<std::string> folder_path(const Context& context) {
  if (!context.args.text("dir").empty()) {
    return context.args.text("dir");
  }
  // An empty --dir probably comes from an unset shell variable, so it does not select the default.
  const auto home = context.environment.find("HOME");
  if (context.args.given("dir") || home == context.environment.end() || home->second.empty()) {
    return fail_usage(context.args.given("dir") ? "--dir is empty" : "HOME is not set",
                      "give the sandbox's folder with --dir");
  }
  return home->second + "/.local/state/musterctl/sandbox";
}

/// Adds `--dir` to a sandbox command, and makes the command run `action` on that folder.
Command in_sandbox(Command command, const Action& action) {
  command.flags.insert(command.flags.begin(),
                       {.name = "dir",
                        .help = "The sandbox's folder (default: ~/.local/state/musterctl/sandbox)",
                        .value_name = "DIR"});
  command.run = [action](Context& context) -> Result<Report> {
    const auto path = folder_path(context);
    if (!path) {
      return fail(path.error());
    }
    const sandbox::Runtime runtime{context.loop, context.connect, context.environment,
                                   [&](const std::string& line) { context.console.say(line); }};
    return action(context, runtime, sandbox::Folder(*path));
  };
  return command;
}

Suggestions clusters_and_processes(Context& context, const std::string& /*typed*/) {
  Suggestions found;
  const auto status = folder_path(context).and_then(
      [](const std::string& path) { return sandbox::status(sandbox::Folder(path)); });
  if (status) {
    for (const auto& cluster : status->clusters) {
      found.words.push_back(cluster.name);
    }
    for (const auto& process : status->processes) {
      found.words.push_back(process.name);
    }
  }
  return found;
}

/// Declares a repeatable flag whose values are passed on to the process that `to` describes.
Flag passthrough_flag(const std::string& name, const std::string& to) {
  return {.name = name,
          .type = Flag::Type::array,
          .help = fmt::format("An extra argument for {}; may be repeated. The sandbox keeps these "
                              "arguments until you pass others, and --{}= clears them",
                              to, name),
          .value_name = "ARG"};
}

Flag reconcile_arg_flag() {
  return passthrough_flag("reconcile-arg", "`reconcile --watch`");
}

Flag agent_arg_flag() {
  return passthrough_flag("agent-arg", "every `agent`");
}

sandbox::ExtraArgs extra_args(const Arguments& args) {
  const auto passed = [&](const char* name) {
    std::vector<std::string> words = args.list(name);
    std::erase(words, "");
    return args.given(name) ? std::optional(words) : std::nullopt;
  };
  return {passed("reconcile-arg"), passed("agent-arg")};
}

Result<Report> report_status(const sandbox::Folder& folder, const Result<sandbox::Status>& status) {
  if (!status) {
    return fail(status.error());
  }
  Report report;
  kubeio::Json fields = {{"dir", folder.path()}};
  report.lines.push_back(fmt::format("{:<10}{:<26}{}", "CLUSTER", "SERVER", "KUBECONFIG"));
  for (const auto& [name, server, kubeconfig] : status->clusters) {
    report.lines.push_back(fmt::format("{:<10}{:<26}{}", name, server, kubeconfig));
    fields["clusters"].push_back({{"name", name}, {"server", server}, {"kubeconfig", kubeconfig}});
  }
  report.lines.emplace_back();
  report.lines.push_back(fmt::format("{:<23}{:<10}{}", "PROCESS", "STATE", "PID"));
  for (const auto& [name, pid, log] : status->processes) {
    report.lines.push_back(fmt::format("{:<23}{:<10}{}", name, pid ? "running" : "stopped",
                                       pid ? std::to_string(*pid) : "-"));
    fields["processes"].push_back({{"name", name},
                                   {"running", pid.has_value()},
                                   {"pid", pid ? kubeio::Json(*pid) : kubeio::Json()},
                                   {"log", log}});
  }
  report.fields = kubeio::Object(std::move(fields));
  return report;
}

Result<> install_quietly(Context& context, const kubeio::Connection& control_plane) {
  const kubeio::Time deadline = context.loop.now() + std::chrono::minutes(4);
  core::Job job{"install-apis", core::install_apis(control_plane, deadline)};
  job.phases.push_back(core::await_apis(deadline));
  core::Progress silent;
  core::Driver driver(context.loop, context.connect, silent);
  driver.connect(core::k_control_plane, control_plane);
  const core::Outcome outcome = driver.run(std::move(job));
  if (!outcome.errors.empty()) {
    return fail(outcome.errors.front());
  }
  if (!outcome.steps.empty()) {
    context.console.say("Installed Karmada's APIs");
  }
  return {};
}

Result<Report> up(Context& context, const sandbox::Runtime& runtime,
                  const sandbox::Folder& folder) {
  const std::int64_t members = context.args.integer("members");
  if (members < 0 || members > sandbox::k_max_members) {
    return fail_usage(
        fmt::format("--members is {}, but must be from 0 to {}", members, sandbox::k_max_members));
  }
  const auto status = sandbox::up(
      runtime, folder,
      {.members =
           context.args.given("members") ? std::optional(static_cast<int>(members)) : std::nullopt,
       .extra_args = extra_args(context.args),
       .install_apis = [&](const auto& control_plane) {
         return install_quietly(context, control_plane);
       }});
  if (!status) {
    return fail(status.error());
  }
  Report report = *report_status(folder, status);
  report.lines.resize(status->clusters.size() + 1);
  report.lines.insert(
      report.lines.end(),
      {"", "The sandbox is ready. To use it:",
       "  export KUBECONFIG=" + kubeio::shell_word(status->clusters.front().kubeconfig)});
  if (status->clusters.size() > 1) {
    const sandbox::ClusterStatus& member = status->clusters[1];
    report.lines.push_back(fmt::format("  {} join {} --cluster-kubeconfig {}", context.program,
                                       member.name, kubeio::shell_word(member.kubeconfig)));
  }
  return report;
}

Result<Report> down(Context& /*context*/, const sandbox::Runtime& runtime,
                    const sandbox::Folder& folder) {
  const auto removed = sandbox::down(runtime, folder);
  if (!removed) {
    return fail(removed.error());
  }
  return Report{
      .lines = {(*removed ? "Removed the sandbox in " : "There is no sandbox in ") + folder.path()},
      .fields = kubeio::Object(kubeio::Json{{"dir", folder.path()}, {"removed", *removed}})};
}

}  // namespace

Command sandbox_up_command() {
  return in_sandbox(
      {.name = "sandbox up",
       .summary = "Run a control plane and member clusters on this machine",
       .description =
           "Starts etcd, a kube-apiserver and a kube-controller-manager for each cluster, and a "
           "kube-scheduler for each member, all on 127.0.0.1. The binaries come from "
           "KUBEBUILDER_ASSETS or PATH. The control plane gets Karmada's APIs, and a process named "
           "core runs `reconcile --watch` against it.\n\n"
           "The members are not attached yet. They have Pods and volumes, but run no containers. A "
           "fake kubelet runs agent Pods as local processes, and reports other Pods as ready.\n\n"
           "If the sandbox already exists, the command starts the processes that are stopped.",
       .examples = {{"A control plane and two members", "sandbox up"},
                    {"Three members, with faster detection of outages",
                     "sandbox up --dir lab --members 3 "
                     "--reconcile-arg=--cluster-failure-threshold=5s"}},
       .flags = {{.name = "members",
                  .type = Flag::Type::integer,
                  .default_value = "2",
                  .help = "How many member clusters to create",
                  .value_name = "N"},
                 reconcile_arg_flag(),
                 agent_arg_flag()}},
      up);
}

Command sandbox_down_command() {
  return in_sandbox({.name = "sandbox down",
                     .summary = "Stop a sandbox's processes and delete its data",
                     .description = "Kills the processes that the sandbox started, and deletes the "
                                    "files that it created. To keep the data, use `sandbox stop`.",
                     .examples = {{"Remove the default sandbox", "sandbox down"}}},
                    down);
}

Command sandbox_status_command() {
  return in_sandbox(
      {.name = "sandbox status",
       .summary = "List a sandbox's clusters and processes",
       .description = "Lists the clusters with their kubeconfigs, and the processes with the names "
                      "that `sandbox stop` and `sandbox start` accept.",
       .examples = {{"With the path of each log", "sandbox status -o json"}}},
      [](Context&, const sandbox::Runtime&, const sandbox::Folder& folder) {
        return report_status(folder, sandbox::status(folder));
      });
}

Command sandbox_stop_command() {
  return in_sandbox(
      {.name = "sandbox stop",
       .arguments = "[NAME...]",
       .max_arguments = k_any_number,
       .summary = "Stop clusters or processes of a sandbox, and keep their data",
       .description = "A cluster's name stops its API server, controller manager and scheduler, "
                      "which simulates an outage. A process name from `sandbox status` stops that "
                      "process. Without a name, everything is stopped.",
       .examples = {{"An outage of one member", "sandbox stop member1"},
                    {"A crash of the controllers, which leaves their Leases unreleased",
                     "sandbox stop core --kill"}},
       .flags = {bool_flag("kill", "Send SIGKILL at once, as in a crash")},
       .complete = clusters_and_processes},
      [](Context& context, const sandbox::Runtime& runtime, const sandbox::Folder& folder) {
        const auto stop_mode =
            context.args.flag("kill") ? sandbox::StopMode::abrupt : sandbox::StopMode::graceful;
        return report_status(folder,
                             sandbox::stop(runtime, folder, context.args.positional, stop_mode));
      });
}

Command sandbox_start_command() {
  return in_sandbox(
      {.name = "sandbox start",
       .arguments = "[NAME...]",
       .max_arguments = k_any_number,
       .summary = "Start stopped clusters or processes of a sandbox",
       .description = "Starts the named clusters or processes and their dependencies, with the "
                      "same ports and data as before, and waits until they are ready. Without a "
                      "name, everything is started. A running process is restarted if "
                      "--reconcile-arg or --agent-arg changes its arguments.",
       .examples = {{"End an outage", "sandbox start member1"},
                    {"Restart the controllers with their requests logged",
                     "sandbox start core --reconcile-arg=-v=6"}},
       .flags = {reconcile_arg_flag(), agent_arg_flag()},
       .complete = clusters_and_processes},
      [](Context& context, const sandbox::Runtime& runtime, const sandbox::Folder& folder) {
        return report_status(folder, sandbox::start(runtime, folder, context.args.positional,
                                                    extra_args(context.args)));
      });
}

Command sandbox_kubelet_command() {
  return in_sandbox(
      {.name = "sandbox kubelet",
       .arguments = "MEMBER",
       .min_arguments = 1,
       .max_arguments = 1,
       .summary = "Run a member's fake kubelet",
       .description = "`sandbox up` runs a fake kubelet for each member.",
       .examples = {{"Run a fake kubelet in the foreground", "sandbox kubelet member1"}},
       .hidden = true},
      [](Context& context, const sandbox::Runtime& runtime, const sandbox::Folder& folder) {
        const std::string& member = context.args.positional.front();
        return sandbox::run_kubelet(runtime, folder, member).map([] { return Report(); });
      });
}

}  // namespace commands
