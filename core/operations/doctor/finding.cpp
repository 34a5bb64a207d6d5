#include "core/operations/doctor/finding.hpp"

#include <algorithm>

namespace core {

const char* severity_name(Severity severity) {
  if (severity == Severity::info) {
    return "info";
  }
  return severity == Severity::warning ? "warning" : "critical";
}

Finding unknown_finding(const std::string& cluster, const std::string& what, const Error& error,
                        Hint remedy) {
  return {checks::k_unknown, cluster, what, "could not be checked: " + error.cause,
          std::move(remedy)};
}

std::string time_span(Duration span) {
  return kubeio::format_duration(std::chrono::floor<std::chrono::seconds>(std::max(span, {})));
}

}  // namespace core
