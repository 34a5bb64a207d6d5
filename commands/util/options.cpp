#include "commands/util/options.hpp"

#include <cstdint>

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "core/api/names.hpp"
#include "core/engine/plan/endpoint.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;

/// The upper bound of a duration flag, so that adding the duration to a time cannot overflow.
constexpr kubeio::Duration k_max_duration = 24h * 365 * 10;

Result<> check_at_least(const Arguments& args, const std::vector<std::string>& flags,
                        kubeio::Duration least, const char* rule) {
  for (const std::string& flag : flags) {
    const auto value = args.duration(flag);
    if (value < least || value > k_max_duration) {
      return fail_usage(fmt::format("--{} is {}, and {}", flag, kubeio::format_duration(value),
                                    value < least ? rule : "must not exceed ten years"));
    }
  }
  return {};
}

}  // namespace

Flag bool_flag(std::string name, std::string help, char shorthand) {
  return {.name = std::move(name),
          .type = Flag::Type::boolean,
          .help = std::move(help),
          .shorthand = shorthand};
}

Flag karmada_context_flag() {
  return {.name = "karmada-context",
          .help = "The control plane's context in its kubeconfig (default: the current one)",
          .value_name = "NAME",
          .complete = control_plane_contexts};
}

Flag dry_run_flag() {
  return bool_flag("dry-run", "Print every write that a real run would make, and make none");
}

Flag wait_flag(std::string default_value, std::string help) {
  return {"wait", Flag::Type::duration, std::move(default_value), std::move(help)};
}

Flag cluster_kubeconfig_flag(std::string help) {
  return {.name = "cluster-kubeconfig", .help = std::move(help), .value_name = "FILE"};
}

Flag cluster_context_flag(const std::string& default_context) {
  return {.name = "cluster-context",
          .help = "The context in --cluster-kubeconfig (default: " + default_context + ")",
          .value_name = "NAME",
          .complete = contexts_of("cluster-kubeconfig")};
}

Flag cluster_ca_file_flag() {
  return {
      .name = "cluster-ca-file",
      .help =
          "The CA with which the control plane verifies the member (default: the member's own CA)",
      .value_name = "FILE"};
}

Flag cert_expiration_flag(std::string help) {
  return {"cert-expiration-seconds", Flag::Type::integer, "31536000", std::move(help)};
}

Result<> check_cluster_name(const std::string& name) {
  return kubeio::check_dns_label("the cluster name", name, core::k_max_cluster_name);
}

Result<> check_not_negative(const Arguments& args, const std::vector<std::string>& flags) {
  return check_at_least(args, flags, 0s, "must not be negative");
}

Result<> check_positive(const Arguments& args, const std::vector<std::string>& flags) {
  return check_at_least(args, flags, 1ns, "must be above zero");
}

Result<std::chrono::seconds> read_cert_expiration(const Arguments& args) {
  const std::int64_t seconds = args.integer("cert-expiration-seconds");
  if (seconds < k_min_expiration_seconds || seconds > INT32_MAX) {
    return fail_usage(fmt::format("--cert-expiration-seconds must be from {} to {}",
                                  k_min_expiration_seconds, INT32_MAX));
  }
  return std::chrono::seconds(seconds);
}

void set_control_plane_for_hints(const Context& context) {
  const Arguments& args = context.args;
  if (!args.values.contains("karmada-context")) {
    return;
  }
  std::string flag = "kubeconfig";
  for (const char* own : {"karmada-config", "karmada-kubeconfig"}) {
    flag = args.values.contains(own) ? own : flag;
  }
  const std::string& file = args.text(flag);
  context.console.hints().set_kubeconfig(
      core::k_control_plane.cluster,
      {file, args.text("karmada-context"), file.empty() && flag == "kubeconfig"});
}

void set_member_for_hints(const Context& context, const std::string& member,
                          const kubeio::KubeContext& loaded) {
  if (member.empty()) {  // The member's name is not known yet.
    return;
  }
  // Name the context explicitly, because the current context may change before the user runs the
  // suggested command.
  context.console.hints().set_kubeconfig(
      member, {.file = loaded.file,
               .context = loaded.is_only_context && !loaded.file.empty() ? "" : loaded.name,
               .is_default_file = loaded.file.empty() && !loaded.name.empty()});
}

Result<kubeio::KubeContext> load_context(const Context& context, const std::string& cluster,
                                         const std::string& file_flag,
                                         const std::string& context_flag) {
  const kubeio::KubeconfigSource source{context.args.text(file_flag),
                                        context.args.text(context_flag)};
  auto loaded = kubeio::load_kubeconfig(source, context.environment);
  if (!loaded && loaded.error().kind == kubeio::ErrorKind::interrupted) {
    return loaded;
  }
  if (!loaded) {
    Error& error = loaded.error();
    error.cluster = cluster;
    const bool of_context = error.reason == kubeio::k_no_such_context;
    error.next += (error.next.empty() ? "check --" : "; the flag is --") +
                  (of_context ? context_flag : file_flag);
  } else if (cluster == core::k_control_plane.cluster) {
    context.console.hints().set_kubeconfig(cluster,
                                           {loaded->file, source.context, source.file.empty()});
  } else {
    loaded->is_only_context = loaded->is_only_context && source.context.empty();
    set_member_for_hints(context, cluster, *loaded);
  }
  return loaded;
}

Result<kubeio::KubeContext> load_member(const Context& context, const std::string& name) {
  return load_context(context, name, "cluster-kubeconfig", "cluster-context");
}

Result<kubeio::KubeContext> load_member_by_name(const Context& context, const std::string& name) {
  auto named =
      kubeio::load_kubeconfig({context.args.text("cluster-kubeconfig"), name}, context.environment);
  return named || named.error().reason != kubeio::k_no_such_context ? named
                                                                    : load_member(context, name);
}

Result<kubeio::KubeContext> load_control_plane(const Context& context,
                                               const std::string& file_flag) {
  return load_context(context, core::k_control_plane.cluster, file_flag, "karmada-context");
}

Result<kubeio::KubeContext> connect_control_plane(Context& context, const std::string& file_flag) {
  auto control_plane = load_control_plane(context, file_flag);
  if (control_plane) {
    context.driver().connect(core::k_control_plane, control_plane->connection);
  }
  return control_plane;
}

}  // namespace commands
