#include "commands/util/attach_options.hpp"

#include "commands/util/options.hpp"

namespace commands {

using namespace std::chrono_literals;

std::vector<Flag> attach_flags(std::vector<Flag> own, const std::string& default_wait) {
  own.insert(
      own.end(),
      {{.name = "cluster-namespace",
        .default_value = core::k_cluster_namespace,
        .help =
            "The namespace for the member's credentials, on the member and on the control plane",
        .value_name = "NAME"},
       {.name = "cluster-provider",
        .help = "The member's provider, for scheduling",
        .value_name = "NAME"},
       {.name = "cluster-region",
        .help = "The member's region, for scheduling",
        .value_name = "NAME"},
       {.name = "cluster-zones",
        .type = Flag::Type::list,
        .help = "The member's zones, for scheduling",
        .value_name = "NAMES"},
       bool_flag("adopt",
                 "Adopt the member's existing objects that policies propagate to it, without "
                 "recreating them"),
       wait_flag(default_wait, "How long to wait for the member to be Ready; 0 does not wait"),
       dry_run_flag()});
  return own;
}

Flag cluster_api_endpoint_flag() {
  return {.name = "cluster-api-endpoint",
          .help =
              "The member's API server address, as the control plane reaches it (default: the "
              "address in the member's kubeconfig)",
          .value_name = "URL"};
}

core::ClusterRegisterOptions read_register_options(const Arguments& args, const std::string& name,
                                                   core::SyncMode mode) {
  const auto adoption = args.flag("dry-run") ? core::Adoption::preview : core::Adoption::in_place;
  return {.name = name,
          .mode = mode,
          .member = {name},
          .ns = args.text("cluster-namespace"),
          .provider = args.text("cluster-provider"),
          .region = args.text("cluster-region"),
          .zones = args.list("cluster-zones"),
          .adoption = args.flag("adopt") ? adoption : core::Adoption::none};
}

Result<kubeio::Duration> read_attach_wait(const Arguments& args) {
  if (args.duration("wait") < 0s) {
    return fail_usage("--wait must not be negative", "use --wait=0 to skip the wait");
  }
  if (args.duration("wait") == 0s && args.flag("adopt")) {
    return fail_usage("--adopt has to wait for the member's Works, so --wait cannot be 0",
                      "leave --wait out");
  }
  return args.flag("dry-run") ? 0s : args.duration("wait");
}

std::string joined_line(const std::string& name) {
  return "cluster(" + name + ") is joined successfully";
}

Report attach(Context& context, core::Job job,
              const core::ClusterRegisterOptions& cluster_options) {
  Report report{.outcome = context.driver().run(std::move(job))};
  const bool is_attached = report.outcome.errors.empty() && !context.args.flag("dry-run");
  if (is_attached) {
    report.lines.push_back(joined_line(cluster_options.name));
  }
  report.fields =
      kubeio::Object(kubeio::Json{{"cluster", cluster_options.name},
                                  {"mode", core::mode_name(cluster_options.mode)},
                                  {"ready", is_attached && context.args.duration("wait") > 0s}});
  return report;
}

}  // namespace commands
