#include "core/diagnosis/finding.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kubeio/text.hpp"

namespace core {
namespace {

constexpr const char* k_member_file = "MEMBER_KUBECONFIG";

std::string optional_flag(const char* flag, const std::string& value) {
  return value.empty() ? "" : fmt::format(" --{} {}", flag, kubeio::shell_word(value));
}

std::string kubectl_words(const char* verb, const ObjectRef& ref) {
  const std::string group = ref.type.group();
  const std::string kind = kubeio::lower_case(ref.type.kind) + (group.empty() ? "" : "." + group);
  return fmt::format("{} {} {}{}", verb, kubeio::shell_word(kind), kubeio::shell_word(ref.name),
                     ref.ns.empty() ? "" : " -n " + kubeio::shell_word(ref.ns));
}

}  // namespace

const char* severity_name(Severity severity) {
  if (severity == Severity::info) {
    return "info";
  }
  return severity == Severity::warning ? "warning" : "critical";
}

Finding unknown_finding(const std::string& cluster, const std::string& what, const Error& error,
                        Hint mend) {
  return {symptoms::k_unknown, cluster, what, "could not be checked: " + error.cause,
          std::move(mend)};
}

std::string MendLines::own(const std::string& arguments) const {
  return program + " " + arguments + optional_flag("kubeconfig", kubeconfig) +
         optional_flag("karmada-context", context);
}

std::string MendLines::kubectl(const std::string& arguments) const {
  return "kubectl " + arguments + optional_flag("kubeconfig", kubeconfig) +
         optional_flag("context", context);
}

std::string MendLines::kubectl(const char* verb, const ObjectRef& ref) const {
  return kubectl(kubectl_words(verb, ref));
}

std::string MendLines::why(const TemplateRef& resource) const {
  return own("why " + kubeio::shell_word(resource.kind + "/" + resource.name) +
             (resource.ns.empty() ? "" : " -n " + kubeio::shell_word(resource.ns)));
}

std::string MendLines::detach(const std::string& cluster, SyncMode mode) const {
  if (mode == SyncMode::push) {
    return with_member("unjoin", cluster);
  }
  return fmt::format(
      "{} unregister {} --cluster-kubeconfig {}{}{}", program, kubeio::shell_word(cluster),
      k_member_file,
      optional_flag("karmada-config", kubeconfig.empty() ? "KARMADA_KUBECONFIG" : kubeconfig),
      optional_flag("karmada-context", context));
}

std::string MendLines::with_member(const char* command, const std::string& cluster) const {
  return own(fmt::format("{} {} --cluster-kubeconfig {}", command, kubeio::shell_word(cluster),
                         k_member_file));
}

std::string time_span(Duration span) {
  return kubeio::format_duration(std::chrono::floor<std::chrono::seconds>(std::max(span, {})));
}

}  // namespace core
