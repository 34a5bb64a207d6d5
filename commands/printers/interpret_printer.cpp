#include "commands/printers/interpret_printer.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"
#include "core/operations/interpret/customization.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/yaml/go_yaml.hpp"

namespace commands {
namespace {

using kubeio::Json;

const char* script_state_word(core::CheckedScript::State state) {
  switch (state) {
    case core::CheckedScript::State::pass:
      return "PASS";
    case core::CheckedScript::State::error:
      return "ERROR";
    case core::CheckedScript::State::unset:
      break;
  }
  return "UNSET";
}

Json check_json(const core::CheckedCustomization& check) {
  const Json& object = check.value->json;
  Json rules = Json::array();
  for (const core::CheckedScript& script : check.scripts) {
    rules.push_back({{"operation", script.operation},
                     {"result", kubeio::lower_case(script_state_word(script.state))},
                     {"error", script.error}});
  }
  Json json;
  json["file"] = check.value->file;
  json["name"] = kubeio::text_at(object, "metadata.name");
  json["target"] = {{"apiVersion", kubeio::text_at(object, "spec.target.apiVersion")},
                    {"kind", kubeio::text_at(object, "spec.target.kind")}};
  json["problems"] = check.problems;
  json["rules"] = rules;
  return json;
}

}  // namespace

void add_checks(Report& report, const std::vector<core::CheckedCustomization>& checks) {
  constexpr std::size_t k_gap = 3;
  // As in karmadactl, the results stand to the right of the longest target so far.
  std::size_t width = std::string_view("    InterpretDependency:").size();
  const auto add = [&](const std::string& line) { report.lines.push_back(printable_line(line)); };
  Json fields;
  fields["customizations"] = Json::array();
  for (const core::CheckedCustomization& check : checks) {
    fields["customizations"].push_back(check_json(check));
    const std::string& name = kubeio::text_at(check.value->json, "metadata.name");
    add("-----------------------------------");
    add("SOURCE: " + (name.empty() ? check.value->file : name));
    std::for_each(check.problems.begin(), check.problems.end(), add);
    if (!check.problems.empty()) {
      continue;
    }
    add("TARGET: " + core::customization_target(check.value->json));
    width = std::max(width, text_width(report.lines.back()));
    add("RULERS:");
    for (const core::CheckedScript& script : check.scripts) {
      add(fmt::format("{:{}}{}{}", fmt::format("    {}:", script.operation), width + k_gap,
                      script_state_word(script.state),
                      script.error.empty() ? "" : ": " + script.error));
    }
  }
  report.fields = kubeio::Object(std::move(fields));
}

void add_operation_results(Report& report, const core::InterpreterOperation& operation,
                           const core::OperationResults& results) {
  Json fields;
  fields["operation"] = operation.name;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto& [name, value] = results[i];
    fields["output"][name] = value;
    std::string yaml = kubeio::to_go_yaml(value);
    yaml.pop_back();  // The last line feed.
    report.lines.push_back(
        fmt::format("---\n# [{}/{}] {}:\n{}", i + 1, results.size(), name, yaml));
  }
  report.fields = kubeio::Object(std::move(fields));
}

}  // namespace commands
