#include "core/operations/interpret/customization.hpp"

#include <charconv>
#include <string_view>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/interpreter/lua_rewrite.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::string script_field(const std::string& key) {
  return "spec.customizations." + key + ".luaScript";
}

class CustomizationValidator {
 public:
  explicit CustomizationValidator(const InputValue& value) : m_value(value) {}

  std::vector<Error> run() {
    const ResourceType& type = kinds::k_customization;
    const std::string& api_version = text_at(m_value.json, "apiVersion");
    const std::string& kind = text_at(m_value.json, "kind");
    if (api_version != type.api_version || kind != type.kind) {
      add("",
          fmt::format("not a {}, got apiVersion \"{}\" and kind \"{}\"", type.kind, api_version,
                      kind),
          fmt::format("give -f only objects with apiVersion {} and kind {}", type.api_version,
                      type.kind));
      return m_errors;
    }
    check_keys("spec", {"target", "customizations"});
    check_keys("spec.target", {"apiVersion", "kind"});
    for (const std::string field : {"spec.target.apiVersion", "spec.target.kind"}) {
      if (text_at(m_value.json, field).empty()) {
        add(field, field + " is not set", "name the objects that the scripts are for");
      }
    }
    check_scripts();
    return m_errors;
  }

 private:
  void add(const std::string& field, std::string cause, std::string next) {
    m_errors.push_back(
        {.object = m_value.position(field), .cause = std::move(cause), .next = std::move(next)});
  }

  void check_keys(const std::string& field, const std::vector<std::string>& known) {
    const Json& mapping = at(m_value.json, field);
    const std::string valid = "the valid keys here are " + kubeio::join(known, ", ");
    if (!mapping.is_object() && !mapping.is_null()) {
      add(field, field + " must be a mapping", valid);
    }
    for (const auto& [key, ignored] : mapping.items()) {
      if (!kubeio::contains(known, key)) {
        add(fmt::format("{}.{}", field, key),
            fmt::format("{} has the unknown key \"{}\"", field, key), valid);
      }
    }
  }

  void check_scripts() {
    std::vector<std::string> keys;
    for (const InterpreterOperation& operation : k_interpreter_operations) {
      keys.emplace_back(operation.field);
      check_keys("spec.customizations." + keys.back(), {"luaScript"});
      const std::string field = script_field(keys.back());
      if (const Json& script = at(m_value.json, field); !script.is_string() && !script.is_null()) {
        add(field, field + " must be text", "write luaScript: | and indent the script below it");
      }
    }
    check_keys("spec.customizations", keys);
  }

  const InputValue& m_value;
  std::vector<Error> m_errors;
};

/// The line in "script:LINE: ...", or 0.
int line_in_cause(std::string_view cause) {
  constexpr std::string_view k_prefix = "script:";
  int line = 0;
  if (cause.starts_with(k_prefix)) {
    std::from_chars(cause.data() + k_prefix.size(), cause.data() + cause.size(), line);
  }
  return line;
}

/// With 0 for `line`, returns the position of the script's key.
std::string script_position(const FileScript& found, int line) {
  const std::string field = script_field(found.script.operation.field);
  return line > 0 ? found.value->position_in_text(field, line) : found.value->position(field);
}

std::string script_title(const Script& script) {
  return fmt::format("{} of {}", script.operation.name, kubeio::trim(script.owner()));
}

}  // namespace

std::vector<Error> validate_customization(const InputValue& value) {
  return CustomizationValidator(value).run();
}

std::string customization_target(const Json& customization) {
  return text_at(customization, "spec.target.apiVersion") + " " +
         text_at(customization, "spec.target.kind");
}

Error FileScript::located(const Error& error) const {
  if (error.kind == ErrorKind::interrupted) {
    return error;
  }
  return {.object = script_position(*this, line_in_cause(error.cause)),
          .cause = fmt::format("{} failed: {}", script_title(script), error.cause),
          .next = fmt::format("correct the function {} in {}.luaScript", script.operation.function,
                              script.operation.field)};
}

std::vector<Note> FileScript::portability_warnings() const {
  std::vector<Note> warnings;
  for (const auto& [name, line] : names_missing_in_karmada(script.source())) {
    warnings.push_back(
        {.object = script_position(*this, line),
         .reason = fmt::format("{} uses {}, which works in musterctl but fails under Karmada's own "
                               "controllers",
                               script_title(script), name)});
  }
  return warnings;
}

Note FileScript::conflict_warning(const FileScript& winner) const {
  return {.object = script_position(*this, 0),
          .reason = fmt::format("{} is not used, because {} at {} has the same target and comes "
                                "first by name",
                                script_title(script), script_title(winner.script),
                                script_position(winner, 0)),
          .next = "remove one of the scripts; Karmada's webhook admits only one"};
}

}  // namespace core
