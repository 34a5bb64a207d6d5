#include "cli/dispatch.hpp"

#include <exception>
#include <memory>
#include <system_error>

#include "cli/absent_commands.hpp"
#include "cli/command_lookup.hpp"
#include "cli/complete.hpp"
#include "cli/help.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "cli/parser.hpp"
#include "commands/util/options.hpp"
#include "core/engine/memory/dry_run.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/rest/remote_api.hpp"

namespace cli {
namespace {

using commands::Report;

Report help_report(const std::string& text) {
  return {.lines = kubeio::split(kubeio::trim(text), '\n')};
}

kubeio::Connector connector(kubeio::EventLoop& loop, const kubeio::StringMap& environment,
                            commands::Console& console, bool verbose) {
  kubeio::RemoteOptions options{.user_agent = "musterctl/" + commands::program_version(),
                                .environment = environment,
                                .warn = [&console](const std::string& text) {
                                  console.progress().noted("", {.reason = text});
                                }};
  if (verbose) {
    options.log = [&console](const std::string& line) { console.say(line); };
  }
  return kubeio::remote_connector(loop, std::move(options));
}

kubeio::Result<Report> run(const Request& request, const std::string& program,
                           const kubeio::StringMap& environment, kubeio::EventLoop& loop,
                           Terminal& console) {
  const Command& command = *request.command;
  if (request.help) {
    return help_report(command_help(program, command));
  }
  auto args = parse(command, request.line);
  if (!args) {
    if (args.error().next.empty()) {
      args.error().next = help_hint(command.name);
    }
    return kubeio::fail(args.error());
  }
  const bool verbose = args->integer("v") >= command.request_log_level;
  console.set_verbose(verbose);
  const auto connect = connector(loop, environment, console, verbose);
  commands::Context context{*args, console, loop, connect, environment, program};
  context.connect_without_overlay = connect;
  if (request.is_on("dry-run")) {
    context.connect = core::dry_run_connector(loop, connect);
  }
  context.serve_pages = [&loop](const std::string& address, kubeio::Pages pages) {
    return kubeio::serve_pages(loop, address, std::move(pages));
  };
  context.serve_webhook = [&loop](const std::string& address, kubeio::Webhook webhook) {
    return kubeio::serve_webhook(loop, address, std::move(webhook));
  };
  try {
    commands::set_control_plane_for_hints(context);
    return command.run(context);
  } catch (const std::exception& bug) {  // A script still gets JSON and an exit code.
    return kubeio::fail(
        {.cause = std::string("internal error: ") + bug.what(),
         .next = "report this bug, and include the output of the same command with -v"});
  }
}

/// Reports that the event loop could not be created. `Terminal` needs a loop, so it is not used.
int report_failed_start(const std::system_error& failure, const Streams& streams,
                        const OutputMode& mode) {
  const Report report = Report::failure(
      {.cause = kubeio::lower_case(failure.what()),
       .next = failure.code() == std::errc::too_many_files_open ? kubeio::k_raise_file_limit : ""});
  const kubeio::HintPrinter hints;
  if (mode.json) {
    streams.out.write(json_report(report, hints, mode.command, mode.dry_run));
  }
  streams.err.write(error_text(report.outcome.errors.front(), hints, {}) + "\n");
  return exit_code(report);
}

}  // namespace

int dispatch(const Invocation& invocation, const std::vector<Command>& commands) {
  if (is_completion_request(invocation)) {
    try {
      print_completions(invocation, commands);
    } catch (const std::system_error& failure) {
      return report_failed_start(failure, invocation.streams, {});
    }
    return 0;
  }
  const auto& words = invocation.words;
  const std::string program = program_name(words.empty() ? "" : words.front());
  const Words arguments(words.begin() + (words.empty() ? 0 : 1), words.end());
  const Request request = read_request(arguments, commands);
  const Command* command = request.command;

  const OutputMode mode{.command = command != nullptr ? command->name : "",
                        .json = request.line.last("output") == "json" && !request.help &&
                                (command == nullptr || has_json_report(*command)),
                        .dry_run = request.is_on("dry-run") && !request.help};

  // The loop handles signals. It outlives the report, so that no signal cuts the report short.
  std::unique_ptr<kubeio::EventLoop> loop;
  try {
    loop = std::make_unique<kubeio::EventLoop>();
  } catch (const std::system_error& failure) {
    return report_failed_start(failure, invocation.streams, mode);
  }
  Terminal terminal(*loop, invocation.streams, invocation.environment, mode);
  terminal.hints().set_program(program);
  if (command == nullptr) {
    if (auto error = absent_command_error(arguments, commands, terminal.hints())) {
      return terminal.finish(Report::failure(std::move(*error)));
    }
  }
  const auto help = [&](const std::string& group) {
    return help_report(group_help(program, group, commands));
  };
  auto report = command != nullptr ? run(request, program, invocation.environment, *loop, terminal)
                                   : group_asked_for(request, commands).map(help);
  return terminal.finish(report ? std::move(*report) : Report::failure(report.error()));
}

}  // namespace cli
