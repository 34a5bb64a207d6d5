#include "core/controllers/manager/install_apis.hpp"

#include "commands/util/options.hpp"

namespace commands {
namespace {

Result<Report> run_install_apis(Context& context) {
  const auto control_plane = connect_control_plane(context);
  if (!control_plane) {
    return fail(control_plane.error());
  }
  const bool dry_run = context.args.flag("dry-run");
  const kubeio::Time deadline = context.loop.now() + std::chrono::minutes(2);
  const bool bootstrap_only = context.args.flag("bootstrap-only");
  if (bootstrap_only && control_plane->connection.ca.empty()) {
    return fail_usage("the kubeconfig has no CA to publish in cluster-info",
                      "use a kubeconfig that has the control plane's certificate-authority");
  }
  const auto phases = bootstrap_only ? core::install_bootstrap : core::install_apis;
  const std::string what =
      bootstrap_only ? "cluster-info and the bootstrap roles" : "Karmada's APIs";
  core::Job job{"install-apis", phases(control_plane->connection, deadline)};
  // A dry run does not wait, because its in-memory server never starts to serve the new APIs.
  if (!dry_run && !bootstrap_only) {
    job.phases.push_back(core::await_apis(deadline));
  }
  Report report{.outcome = context.driver().run(std::move(job))};
  if (report.outcome.errors.empty() && report.outcome.steps.empty()) {
    report.lines.push_back(what + " are up to date");
  } else if (report.outcome.errors.empty() && !dry_run) {
    report.lines.push_back(what + " are installed");
  }
  return report;
}

}  // namespace

Command install_apis_command() {
  return {.name = "install-apis",
          .summary = "Turn a bare kube-apiserver into a control plane",
          .description =
              "Installs the CRDs for Karmada's API groups, the namespaces karmada-system and "
              "karmada-cluster, and the RBAC and cluster-info ConfigMap that `register` needs. "
              "`reconcile --watch` then does the work of Karmada's controllers.\n\n"
              "Running the command again updates what it installed. It refuses a server on which "
              "Karmada itself is installed, or that runs workloads.\n\n"
              "karmada-operator installs Karmada without that RBAC and cluster-info, and "
              "--bootstrap-only adds them. After that, a bootstrap token gives as much access as "
              "an administrator has.",
          .examples = {{"See what would be written",
                        "install-apis --kubeconfig hub.kubeconfig --dry-run"},
                       {"Install, or update", "install-apis --kubeconfig hub.kubeconfig"},
                       {"Let pull members register with a Karmada that karmada-operator installed",
                        "install-apis --bootstrap-only --kubeconfig karmada.yaml"}},
          .flags = {karmada_context_flag(),
                    bool_flag("bootstrap-only",
                              "Install only cluster-info and the RBAC that register needs; this "
                              "also works where Karmada is installed"),
                    dry_run_flag()},
          .run = run_install_apis};
}

}  // namespace commands
