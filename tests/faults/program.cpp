#include "tests/faults/program.hpp"

#include "cli/command_lookup.hpp"
#include "cli/output/report.hpp"
#include "cli/parser.hpp"
#include "commands/util/options.hpp"

namespace faults {

Program::Program(const Host& host, Words the_words, FaultInjector injector)
    : words(std::move(the_words)),
      m_client_state{process, std::move(injector)},
      process(host.loop, [this, &host] {
        try {
          report = run(host);
        } catch (const std::exception& bug) {
          report =
              commands::Report::failure({.cause = std::string("internal error: ") + bug.what()});
        }
      }) {}

commands::Report Program::run(const Host& host) {
  // Only the commands that match the first word are candidates. Parsing the line for every command
  // would take longer than most runs do.
  std::vector<commands::Command> candidates;
  for (const commands::Command& command : host.commands) {
    if (command.name.starts_with(words.front())) {
      candidates.push_back(command);
    }
  }
  const cli::Request request = cli::read_request(words, candidates);
  require(request.command != nullptr, "there is no command " + words.front());
  const auto args = cli::parse(*request.command, request.line);
  if (!args) {
    return commands::Report::failure(args.error());
  }
  commands::Context context{.args = *args,
                            .console = *this,
                            .loop = process,
                            .connect =
                                [this, &host](const Connection& connection) {
                                  return connect(m_client_state, host.server_at(connection.server),
                                                 connection);
                                },
                            .program = "musterctl"};
  commands::set_control_plane_for_hints(context);
  const auto result = request.command->run(context);
  return result ? *result : commands::Report::failure(result.error());
}

int Program::exit_code() const {
  return process.is_killed() ? k_exit_killed : cli::exit_code(report);
}

std::string Program::json() {
  return cli::json_report(report, hints(), words.front(), false);
}

}  // namespace faults
