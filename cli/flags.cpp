#include "cli/flags.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace cli {
namespace {

using kubeio::fail;
using kubeio::Result;
using Type = Flag::Type;
using Value = commands::Arguments::Value;
using Texts = std::vector<std::string>;

std::vector<Flag> global_flags() {
  std::vector<Flag> flags{
      {.name = "kubeconfig",
       .help = "The control plane's kubeconfig, or for register the member's (default: "
               "$KUBECONFIG, then ~/.kube/config)",
       .value_name = "FILE"},
      {.name = "output",
       .default_value = "text",
       .help = "The output format",
       .shorthand = 'o',
       .choices = {"text", "json"}},
      {.name = "v",
       .type = Type::integer,
       .help = "Log every API request to stderr, without secrets; pass -v alone or with a level "
               "above 0",
       .value_name = "[LEVEL]",
       .shorthand = 'v'},
      {.name = "help", .type = Type::boolean, .help = "Show this help", .shorthand = 'h'}};
  // Scripts written for karmadactl pass klog's flags. They have no effect here.
  const auto accept = [&](Type type, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      flags.push_back({.name = name, .type = type, .hidden = true});
    }
  };
  accept(Type::text, {"vmodule", "log-dir", "log-file", "log-backtrace-at", "stderrthreshold",
                      "alsologtostderrthreshold"});
  accept(Type::integer, {"log-file-max-size"});
  accept(Type::duration, {"log-flush-frequency"});
  accept(Type::boolean, {"logtostderr", "legacy-stderr-threshold-behavior", "alsologtostderr",
                         "add-dir-header", "one-output", "skip-headers", "skip-log-headers"});
  return flags;
}

bool declares(const Command& command, const std::string& name) {
  return std::any_of(command.flags.begin(), command.flags.end(),
                     [&](const Flag& flag) { return flag.name == name; });
}

tl::unexpected<kubeio::Error> invalid_value(const Flag& flag, const std::string& text,
                                            std::string_view wanted) {
  return fail({.kind = kubeio::ErrorKind::usage,
               .cause = fmt::format("--{} takes {}, not \"{}\"", flag.name, wanted, text)});
}

Result<Value> read_boolean(const Flag& flag, const std::string& text) {
  if (kubeio::contains({"1", "t", "T", "true", "True", "TRUE"}, text)) {
    return true;
  }
  if (kubeio::contains({"0", "f", "F", "false", "False", "FALSE"}, text)) {
    return false;
  }
  return invalid_value(flag, text, "true or false");
}

/// Whether `strtoll` or `strtod`, which stopped at `end`, read the whole text as a number in range.
bool was_converted(const std::string& text, const char* end) {
  return errno == 0 && !text.empty() && *end == '\0' && kubeio::trim(text) == text;
}

Result<Value> read_integer(const Flag& flag, const std::string& text) {
  char* end = nullptr;
  errno = 0;
  const std::int64_t value = std::strtoll(text.c_str(), &end, 0);  // As in Go: 0x10, 010.
  if (!was_converted(text, end)) {
    return invalid_value(flag, text, "a whole number");
  }
  return value;
}

Result<Value> read_number(const Flag& flag, const std::string& text) {
  char* end = nullptr;
  errno = 0;
  const double value = std::strtod(text.c_str(), &end);
  if (!was_converted(text, end) || !std::isfinite(value)) {
    return invalid_value(flag, text, "a number");
  }
  return value;
}

Result<Value> read_duration(const Flag& flag, const std::string& text) {
  const auto value = kubeio::parse_duration(text);
  if (!value) {
    return invalid_value(flag, text, "a duration such as 90s, 5m or 1h30m");
  }
  return *value;
}

/// Reads one line of CSV, as pflag does: an item in double quotes may contain commas.
Result<Value> read_list(const Flag& flag, const std::string& text) {
  Texts items;
  bool open = false;
  for (const auto& part : kubeio::split(text, ',')) {
    if (open) {
      items.back() += "," + part;
    } else {
      items.push_back(part);
    }
    open = open != (std::count(part.begin(), part.end(), '"') % 2 != 0);
  }
  for (auto& item : items) {
    if (item.find('"') == std::string::npos) {
      continue;
    }
    if (open || !item.starts_with('"') || !item.ends_with('"')) {
      return invalid_value(flag, text,
                           "a list separated by commas, with quotes only around whole items");
    }
    item = item.substr(1, item.size() - 2);
    for (auto at = item.find("\"\""); at != std::string::npos; at = item.find("\"\"", at + 1)) {
      item.erase(at, 1);
    }
  }
  return items;
}

Result<Value> read_one(const Flag& flag, const std::string& text) {
  switch (flag.type) {
    case Type::boolean:
      return read_boolean(flag, text);
    case Type::integer:
      return read_integer(flag, text);
    case Type::number:
      return read_number(flag, text);
    case Type::duration:
      return read_duration(flag, text);
    case Type::list:
      return read_list(flag, text);
    case Type::array:
      return Texts{text};
    case Type::text:
      break;
  }
  return text;
}

Result<Value> read_default(const Flag& flag) {
  if (!flag.default_value.empty() || flag.type == Type::text) {
    return read_one(flag, flag.default_value);
  }
  if (flag.type == Type::list || flag.type == Type::array) {
    return Texts{};
  }
  return read_one(flag, "0");
}

}  // namespace

std::vector<Flag> flags_of(const Command& command) {
  std::vector<Flag> flags = command.flags;
  for (auto& flag : global_flags()) {
    if (!declares(command, flag.name)) {
      flags.push_back(std::move(flag));
    }
  }
  return flags;
}

bool has_json_report(const Command& command) {
  return !declares(command, "output");
}

Result<Value> read_value(const Flag& flag, const Texts& given) {
  if (given.empty()) {
    return read_default(flag);
  }
  Value last;
  Texts all;
  for (const auto& text : given) {
    auto value = read_one(flag, text);
    if (!value) {
      return value;
    }
    last = std::move(*value);
    const auto* items = std::get_if<Texts>(&last);
    for (const auto& item : items != nullptr ? *items : Texts{text}) {
      if (!flag.choices.empty() && !kubeio::contains(flag.choices, item)) {
        return invalid_value(flag, item, kubeio::join(flag.choices, " or "));
      }
      all.push_back(item);
    }
  }
  return std::holds_alternative<Texts>(last) ? Value(all) : last;
}

}  // namespace cli
