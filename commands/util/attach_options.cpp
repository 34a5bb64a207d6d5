#include "commands/util/attach_options.hpp"

#include "commands/util/options.hpp"

namespace commands {

using namespace std::chrono_literals;

std::vector<Flag> member_flags(std::vector<Flag> own) {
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
       {.name = "label",
        .type = Flag::Type::list,
        .help = "Labels for the Cluster",
        .value_name = "KEY=VALUE"}});
  return own;
}

std::vector<Flag> attach_flags(std::vector<Flag> own, const std::string& default_wait) {
  own = member_flags(std::move(own));
  own.insert(
      own.end(),
      {bool_flag("adopt",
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

core::ClusterRegisterOptions read_member_options(const Arguments& args, const std::string& name,
                                                 core::SyncMode mode) {
  return {.name = name,
          .mode = mode,
          .member = {name},
          .ns = args.text("cluster-namespace"),
          .provider = args.text("cluster-provider"),
          .region = args.text("cluster-region"),
          .zones = args.list("cluster-zones")};
}

core::ClusterRegisterOptions read_register_options(const Arguments& args, const std::string& name,
                                                   core::SyncMode mode) {
  core::ClusterRegisterOptions options = read_member_options(args, name, mode);
  if (args.flag("adopt")) {
    options.adoption = args.flag("dry-run") ? core::Adoption::preview : core::Adoption::in_place;
  }
  return options;
}

Result<> read_label_flag(const Arguments& args, kubeio::StringMap& labels) {
  for (const auto& label : args.list("label")) {
    const auto sign = label.find('=');
    if (sign == std::string::npos) {
      return fail_usage("--label \"" + label + "\" is not KEY=VALUE");
    }
    labels[label.substr(0, sign)] = label.substr(sign + 1);
  }
  return {};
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
