#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "core/helper/cluster_proxy.hpp"
#include "core/operations/get/proxy_check.hpp"
#include "kubeio/kubeconfig/persist_tokens.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

/// The context has the member's name. Its cluster and its user do not, so that merging this file
/// with the member's own kubeconfig cannot send the control plane's credentials to the member.
kubeio::KubeContext proxied_context(kubeio::KubeContext context, const std::string& member,
                                    const std::string& ns) {
  context.cluster_name = member + "-via-" + (context.name.empty() ? "karmada" : context.name);
  context.name = member;
  context.ns = ns.empty() ? context.ns : ns;
  context.connection = core::through_cluster_proxy(context.connection, member);
  return context;
}

Result<Report> run_kubeconfig(Context& context) {
  const std::string& member = context.args.positional.at(0);
  const std::string& ns = context.args.text("namespace");
  auto control_plane =
      all_ok(check_cluster_name(member), check_positive(context.args, {"timeout"}),
             ns.empty() ? Result<>() : kubeio::check_dns_label("the namespace", ns))
          .and_then([&] { return load_control_plane(context); });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  core::ClusterAccess access(context.loop, context.connect, control_plane->connection);
  const auto obstacle = core::check_cluster_proxy(access, member, context.args.duration("timeout"));
  if (!obstacle) {
    return fail(obstacle.error());
  }
  Report report;
  if (auto& oidc = control_plane->connection.oidc) {
    // The requests above may have refreshed the tokens, and spent the refresh token that was
    // loaded.
    oidc->tokens = kubeio::kubeconfig::read_tokens(*oidc).value_or(oidc->tokens);
    if (!oidc->tokens.refresh.empty()) {
      report.outcome.notes.push_back(
          {.reason =
               "this kubeconfig has a copy of your OIDC refresh token; if your issuer accepts "
               "each refresh token only once, a refresh in one file signs the other out",
           .next = "to share one login, use an exec plugin such as kubelogin"});
    }
  }
  const kubeio::KubeContext proxied = proxied_context(*control_plane, member, ns);
  const std::string text = kubeio::export_kubeconfig(proxied, proxied.cluster_name).reveal();
  context.console.print(text);
  report.fields = kubeio::Object(kubeio::Json{{"cluster", member},
                                              {"server", proxied.connection.server},
                                              {"reachable", !obstacle->has_value()},
                                              {"kubeconfig", text}});
  if (*obstacle) {
    report.outcome.errors.push_back(**obstacle);
  }
  return report;
}

}  // namespace

Command kubeconfig_command() {
  return {
      .name = "kubeconfig",
      .arguments = "NAME",
      .min_arguments = 1,
      .max_arguments = 1,
      .summary = "Print a kubeconfig that reaches a member through the control plane",
      .description =
          "Prints a kubeconfig for the control plane's cluster proxy, with which kubectl, Helm and "
          "k9s work on the member as you. It has your own credentials for the control plane, and "
          "none of the member's. If the proxy cannot reach the member, the command still prints "
          "the kubeconfig, says why, and exits 1. A bare control plane has no proxy.",
      .examples = {{"Print a member's kubeconfig", "kubeconfig edge-1"},
                   {"Make shop its default namespace", "kubeconfig edge-1 -n shop"}},
      .flags = {karmada_context_flag(),
                {.name = "namespace",
                 .help =
                     "The new context's namespace (default: that of the control plane's context)",
                 .value_name = "NAME",
                 .shorthand = 'n',
                 .complete = control_plane_namespaces},
                {"timeout", Flag::Type::duration, "10s",
                 "How long to wait for the member's answer"}},
      .complete = member_names(),
      .run = run_kubeconfig};
}

}  // namespace commands
