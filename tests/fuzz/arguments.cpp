// Fuzz targets for the command line: flags, durations, times, quantities, selectors and JSONPath.
#include "cli/command_lookup.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/jsonpath.hpp"
#include "kubeio/meta/quantity.hpp"
#include "kubeio/meta/selector.hpp"
#include "tests/fuzz/target.hpp"

namespace fuzz {
namespace {

std::vector<cli::Command> sample_commands() {
  using Type = cli::Flag::Type;
  return {{.name = "join",
           .max_arguments = commands::k_any_number,
           .flags = {{.name = "a-text", .shorthand = 's'},
                     {.name = "bool", .type = Type::boolean, .shorthand = 'b'},
                     {.name = "list", .type = Type::list},
                     {.name = "array", .type = Type::array},
                     {.name = "count", .type = Type::integer},
                     {.name = "rate", .type = Type::number},
                     {.name = "wait", .type = Type::duration}}},
          {.name = "token create", .flags = {{.name = "note"}}}};
}

bool check_flags(std::string_view input) {
  static const auto k_commands = sample_commands();
  const auto request = cli::read_request(kubeio::split(input, ' '), k_commands);
  if (request.command == nullptr) {
    const auto group = cli::group_asked_for(request, k_commands);
    require(group || group.error().kind == kubeio::ErrorKind::usage, "a mistake is a usage error");
    return false;
  }
  const auto flags = cli::flags_of(*request.command);
  cli::Words respelled = kubeio::split(request.command->name, ' ');
  for (const auto& [name, values] : request.line.given) {
    require(cli::find_flag(flags, name) != nullptr, "a given flag is a declared flag");
    for (const auto& value : values) {
      respelled.push_back("--" + name + "=" + value);
    }
  }
  respelled.emplace_back("--");
  respelled.insert(respelled.end(), request.line.positional.begin(), request.line.positional.end());
  const auto again = cli::read_line(respelled, request.command->name, flags);
  require(again && again->positional == request.line.positional && again->unknown.empty(),
          "nothing after -- is a flag");
  require(again && again->given == request.line.given, "--name=value keeps any value");
  const auto arguments = cli::parse(*request.command, request.line);
  require(arguments || arguments.error().kind == kubeio::ErrorKind::usage,
          "a mistake is a usage error");
  return arguments.has_value();
}

bool check_duration(std::string_view input) {
  const auto duration = kubeio::parse_duration(input);
  require(!duration || kubeio::parse_duration(kubeio::format_duration(*duration)) == *duration,
          "a duration reads back from its printed form");
  return duration.has_value();
}

bool check_time(std::string_view input) {
  const auto time = kubeio::parse_time(input);
  require(!time || kubeio::parse_time(kubeio::format_micro_time(*time)) ==
                       std::chrono::floor<std::chrono::microseconds>(*time),
          "a time reads back from its printed form");
  return time.has_value();
}

bool check_quantity(std::string_view input) {
  const auto quantity = kubeio::parse_quantity(input);
  require(!quantity || kubeio::parse_quantity(kubeio::format_quantity(*quantity)) == *quantity,
          "a quantity keeps its value in canonical form");
  return quantity.has_value();
}

bool check_selector(std::string_view input) {
  const auto selector = kubeio::parse_selector(input);
  if (!selector || kubeio::trim(input).empty()) {
    return false;
  }
  require(!selector->requirements.empty(), "only a blank selector matches everything");
  const auto narrowed = kubeio::parse_selector(std::string(input) + ",added=1");
  require(narrowed.has_value(), "a selector can be added to");
  kubeio::StringMap labels{{"a", "b"}, {"n", "7"}, {"added", "2"}};
  require(!narrowed->matches(labels), "no selector undoes what is added to it");
  labels["added"] = "1";
  require(narrowed->matches(labels) == selector->matches(labels), "a comma means and");
  return true;
}

bool check_jsonpath(std::string_view input) {
  using kubeio::JsonPath;
  static const auto k_root = *kubeio::parse_json(
      R"({"items": [{"a": 1, "b": {"c.d": "x"}}, {"a": 2.5, "b": null, "e": [true, ""]}]})");
  const auto path = JsonPath::parse(input);
  if (!path) {
    require(path.error().kind == kubeio::ErrorKind::usage, "a bad path is a usage error");
    return false;
  }
  // As in kubectl, each union or range may multiply the size of the result. A long path could take
  // too long to evaluate, so it is only parsed.
  if (constexpr std::size_t k_max_evaluated_size = 80; input.size() > k_max_evaluated_size) {
    return true;
  }
  static_cast<void>(path->render(k_root, JsonPath::Missing::fail));
  const auto text = path->render(k_root, JsonPath::Missing::skip);
  require(input.find('{') != std::string_view::npos || text == std::string(input),
          "text outside braces is kept");
  return true;
}

}  // namespace

std::vector<Target> argument_targets() {
  return {{"flags",
           check_flags,
           {"join a --a_text=x -bs y --list a,\"b,\"\"c\" --array z -- -q",
            "-v 4 join --count 0x10 --rate=1e3 --wait 1m -ojson", "help token --note n create"}},
          {"duration", check_duration, {"1h30m0.5s", "-1.5µs", "0", "876000h"}},
          {"time", check_time, {"2024-02-29T23:59:59Z", "1999-12-31T00:00:00.123456789-07:30"}},
          {"quantity", check_quantity, {"1.5Gi", "-250m", "12e-3", "9223372036854775807"}},
          {"selector",
           check_selector,
           {"a=b,x.io/c!=d", "a in (b, c),!e,f", "n>3, a notin (z)", "a,b\v"}},
          {"jsonpath",
           check_jsonpath,
           {R"({range .items[*]}{.a}{"\n"}{end})", "{.items[?(@.a>=2)].e[0,-1]} and {..a}",
            R"({.items[0:2:1]['b'].c\.d}{$.*})"}}};
}

}  // namespace fuzz
