#include "core/operations/interpret/interpret.hpp"

#include <algorithm>
#include <cctype>
#include <cstdint>

#include <fmt/core.h>

#include "commands/printers/interpret_printer.hpp"
#include "commands/util/interpret_inputs.hpp"
#include "commands/util/options.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using core::InterpreterOperation;
using Type = Flag::Type;

std::vector<std::string> interpreter_operation_names() {
  std::vector<std::string> names;
  for (const InterpreterOperation& operation : core::k_interpreter_operations) {
    names.emplace_back(operation.name);
  }
  return names;
}

/// karmadactl's examples begin the names in lower case, and its help in upper case.
Suggestions complete_interpreter_operation(Context& /*context*/, const std::string& typed) {
  Suggestions suggestions{interpreter_operation_names()};
  if (!typed.empty() && std::islower(static_cast<unsigned char>(typed.front())) != 0) {
    for (std::string& name : suggestions.words) {
      name.replace(0, 1, kubeio::lower_case(name.substr(0, 1)));
    }
  }
  return suggestions;
}

Result<InterpreterOperation> find_interpreter_operation(const std::string& name) {
  for (const InterpreterOperation& operation : core::k_interpreter_operations) {
    if (kubeio::lower_case(operation.name) == kubeio::lower_case(name)) {
      return operation;
    }
  }
  return fail_usage(fmt::format("the operation \"{}\" is not supported", name),
                    "use one of " + kubeio::join(interpreter_operation_names(), ", "));
}

Result<> check_interpret_flags(const Arguments& args) {
  if (args.flag("edit") || args.flag("show-doc")) {
    return fail_usage("interpret has no editor, and so no --edit or --show-doc",
                      "edit the file yourself, and then pass --check in place of --edit");
  }
  std::vector<std::string> paths = args.list("filename");
  if (paths.empty()) {
    return fail_usage("interpret needs -f FILE with the customizations");
  }
  if (args.flag("check") != args.text("operation").empty()) {
    return fail_usage(args.flag("check") ? "interpret takes only one of --check and --operation"
                                         : "interpret needs --check or --operation");
  }
  for (const char* flag : {"desired-file", "observed-file", "status-file"}) {
    paths.push_back(args.text(flag));
  }
  if (std::count(paths.begin(), paths.end(), "-") > 1) {
    return fail_usage("stdin can be read only once, so only one file may be -");
  }
  if (const auto count = args.integer("desired-replica"); count < 0 || count > INT32_MAX) {
    return fail_usage(fmt::format("--desired-replica must be from 0 to {}", INT32_MAX));
  }
  return {};
}

void warn_if_unused(const Arguments& args, const std::vector<std::string>& flags,
                    const std::string& user, std::vector<core::Note>& warnings) {
  for (const std::string& flag : flags) {
    if (args.given(flag)) {
      warnings.push_back({.reason = fmt::format("{} does not use --{}", user, flag)});
    }
  }
}

Result<core::OperationArguments> read_operation_arguments(const Arguments& args,
                                                          const InterpreterOperation& operation,
                                                          std::vector<core::Note>& warnings) {
  using Id = InterpreterOperation::Id;
  const bool has_desired = !args.text("desired-file").empty();
  const bool has_observed = !args.text("observed-file").empty();
  const bool takes_both = operation.id == Id::retain;
  if (takes_both ? !(has_desired && has_observed) : has_desired == has_observed) {
    return fail_usage(fmt::format("{} needs {} --desired-file and --observed-file", operation.name,
                                  takes_both ? "both" : "exactly one of"));
  }
  const auto object = read_input_object(args, has_desired ? "desired-file" : "observed-file");
  if (!object) {
    return fail(object.error());
  }
  const auto observed = takes_both ? read_input_object(args, "observed-file") : kubeio::Json();
  Result<kubeio::Json> items;
  if (operation.id != Id::aggregate) {
    warn_if_unused(args, {"status-file"}, operation.name, warnings);
  } else if (!args.text("status-file").empty()) {
    items = read_status_items(args.text("status-file"), warnings);
  }
  if (operation.id != Id::revise) {
    warn_if_unused(args, {"desired-replica"}, operation.name, warnings);
  }
  return all_ok(observed, items).map([&] {
    return core::OperationArguments{*object, *observed, *items, args.integer("desired-replica")};
  });
}

std::vector<core::InputValue> read_customizations(const Arguments& args,
                                                  std::vector<Error>& errors) {
  auto values = read_input_values(args.list("filename"), args.flag("recursive"), errors);
  if (values.empty() && errors.empty()) {
    errors.push_back(
        usage_error("there is no customization in " + kubeio::first_few(args.list("filename")),
                    "give -f a file with a ResourceInterpreterCustomization"));
  }
  return values;
}

Report run_interpret_check(const Arguments& args, const core::ScriptRunner& runner) {
  Report report;
  warn_if_unused(args, {"desired-file", "observed-file", "status-file", "desired-replica"},
                 "--check", report.outcome.notes);
  const auto values = read_customizations(args, report.outcome.errors);
  add_checks(report, core::check_customizations(values, runner, report.outcome));
  return report;
}

Result<Report> run_interpret_operation(const Arguments& args, const core::ScriptRunner& runner) {
  Report report;
  const auto operation = find_interpreter_operation(args.text("operation"));
  const auto arguments = operation
                             ? read_operation_arguments(args, *operation, report.outcome.notes)
                             : fail(operation.error());
  if (!arguments) {
    return fail(arguments.error());
  }
  const auto values = read_customizations(args, report.outcome.errors);
  if (report.outcome.errors.empty()) {
    add_operation_results(
        report, *operation,
        core::run_operation(values, *operation, *arguments, runner, report.outcome));
  }
  return report;
}

Result<Report> run_interpret(Context& context) {
  if (const auto valid = check_interpret_flags(context.args); !valid) {
    return fail(valid.error());
  }
  core::Progress silent;
  core::Driver driver(context.loop, context.connect, silent);
  const auto runner = core::blocking_script_runner(driver, [&](const std::string& printed) {
    if (!printed.empty()) {
      context.console.say(printed.substr(0, printed.size() - (printed.ends_with('\n') ? 1 : 0)));
    }
  });
  return context.args.flag("check") ? run_interpret_check(context.args, runner)
                                    : run_interpret_operation(context.args, runner);
}

}  // namespace

Command interpret_command() {
  return {
      .name = "interpret",
      .summary = "Check or run the Lua scripts of interpreter customizations",
      .description =
          "Reads ResourceInterpreterCustomizations from files, and needs no cluster. --check "
          "validates each one and loads its scripts. --operation runs the script for one object "
          "and prints the result. An invalid customization or a failed script gives exit code "
          "1.\n\n"
          "Retain takes both --desired-file and --observed-file. Every other operation takes "
          "either one. A call may use 1 s of CPU time and 128 MiB of memory. What a script prints "
          "goes to stderr.",
      .examples =
          {{"Check every customization in a folder", "interpret -f customizations/ -R --check"},
           {"Ask whether an object is healthy",
            "interpret -f queue.yaml --operation InterpretHealth --observed-file observed.yaml"},
           {"See what an update would keep of a member's copy",
            "interpret -f queue.yaml --operation Retain --desired-file desired.yaml "
            "--observed-file observed.yaml"},
           {"See the object that a member with two replicas would get",
            "interpret -f queue.yaml --operation ReviseReplica --desired-file desired.yaml "
            "--desired-replica 2"},
           {"Combine the members' statuses, read from stdin",
            "interpret -f queue.yaml --operation AggregateStatus --desired-file desired.yaml "
            "--status-file -"}},
      .flags = {{.name = "filename",
                 .type = Type::list,
                 .help = "A YAML or JSON file with customizations, a folder of such files, or - "
                         "for stdin; may be repeated",
                 .value_name = "FILE",
                 .shorthand = 'f'},
                bool_flag("recursive", "Also read the subfolders of a folder in -f", 'R'),
                bool_flag("check", "Validate the customizations and load their scripts"),
                {.name = "operation",
                 .help =
                     "The operation to run: " + kubeio::join(interpreter_operation_names(), ", "),
                 .value_name = "NAME",
                 .complete = complete_interpreter_operation},
                {.name = "desired-file",
                 .help = "The object as it is on the control plane, or - for stdin",
                 .value_name = "FILE"},
                {.name = "observed-file",
                 .help = "The object as it is on a member, or - for stdin",
                 .value_name = "FILE"},
                {.name = "status-file",
                 .help = "For AggregateStatus, the items of a binding's aggregatedStatus, or - for "
                         "stdin",
                 .value_name = "FILE"},
                {.name = "desired-replica",
                 .type = Type::integer,
                 .default_value = "0",
                 .help = "For ReviseReplica, the number of replicas"},
                // karmadactl's flags. The first has no effect, and the others get an explanation.
                {.name = "karmada-context", .hidden = true},
                {.name = "edit", .type = Type::boolean, .hidden = true},
                {.name = "show-doc", .type = Type::boolean, .hidden = true}},
      .run = run_interpret};
}

}  // namespace commands
