#include "commands/util/options.hpp"

#include "commands/util/completers.hpp"
#include "core/engine/plan/endpoint.hpp"

namespace commands {

Error usage_error(std::string cause, Hint next) {
  return {.kind = ErrorKind::usage, .cause = std::move(cause), .next = std::move(next)};
}

tl::unexpected<Error> fail_usage(std::string cause, Hint next) {
  return fail(usage_error(std::move(cause), std::move(next)));
}

Flag karmada_context_flag() {
  return {.name = "karmada-context",
          .help = "The control plane's context in its kubeconfig (default: the current one)",
          .value_name = "NAME",
          .complete = control_plane_contexts};
}

Flag dry_run_flag() {
  return {.name = "dry-run",
          .type = Flag::Type::boolean,
          .help = "Print every write that a real run would make, and make none"};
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
