#include "commands/util/metrics.hpp"

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace commands {
namespace {

std::string escaped_label_value(const std::string& value) {
  std::string text;
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') {
      text += '\\';
    }
    text += c == '\n' ? 'n' : c;
  }
  return text;
}

}  // namespace

std::string metric_labels(const kubeio::StringMap& labels) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : labels) {
    pairs.push_back(fmt::format("{}=\"{}\"", name, escaped_label_value(value)));
  }
  return "{" + kubeio::join(pairs, ",") + "}";
}

std::string metric_family(const char* name, const char* type, const char* help,
                          const Samples& samples) {
  std::string text = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  for (const auto& [labels, value] : samples) {
    text += fmt::format("{}{} {}\n", name, labels, value);
  }
  return text;
}

}  // namespace commands
