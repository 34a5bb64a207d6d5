#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "core/operations/rotate/connection.hpp"
#include "core/operations/rotate/rotation.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"
#include "kubeio/os/files.hpp"

namespace commands {
namespace {

Result<> read_new_connection_settings(const Arguments& args, core::RotationRequest& request) {
  Result<> checked;
  if (args.given("cluster-api-endpoint")) {
    request.api_endpoint = args.text("cluster-api-endpoint");
    checked = kubeio::check_server_url("--cluster-api-endpoint", request.api_endpoint);
  }
  if (args.given("cluster-proxy-url")) {
    request.proxy_url = args.text("cluster-proxy-url");
    if (checked && !request.proxy_url->empty()) {
      checked = kubeio::check_proxy_url("--cluster-proxy-url", *request.proxy_url);
    }
  }
  const std::string& file = args.text("cluster-ca-file");
  if (!checked || file.empty()) {
    return checked;
  }
  return kubeio::read_file(file).and_then([&](const std::string& text) -> Result<> {
    request.ca = core::merge_bundles("", text);  // Leaves out any private key in the file.
    if (request.ca.empty()) {
      return fail_usage(file + " holds no certificate",
                        "give --cluster-ca-file the member's CA certificate, as PEM");
    }
    return {};
  });
}

Result<> read_rotation_connections(Context& context, core::RotationRequest& request) {
  const auto control_plane = connect_control_plane(context);
  if (!control_plane) {
    return fail(control_plane.error());
  }
  request.control_plane = control_plane->connection;
  if (!context.args.given("cluster-kubeconfig") && !context.args.given("cluster-context")) {
    return {};
  }
  return load_member(context, request.name).map([&](const kubeio::KubeContext& member) {
    request.member = member.connection;
  });
}

Result<core::RotationRequest> read_rotation(Context& context) {
  const Arguments& args = context.args;
  core::RotationRequest request{.name = args.positional.front(),
                                .revokes_shared = args.flag("revoke-shared"),
                                .dry_run = args.flag("dry-run")};
  if (args.duration("wait") < kubeio::Duration::zero()) {
    return fail_usage("--wait must not be negative", "use --wait=0 to skip the wait");
  }
  request.wait = args.flag("dry-run") ? kubeio::Duration::zero() : args.duration("wait");
  const auto lifetime = read_cert_expiration(args);
  if (lifetime && args.given("cert-expiration-seconds")) {
    request.certificate_life = *lifetime;
  }
  return all_ok(lifetime, check_cluster_name(request.name))
      .and_then([&] { return read_new_connection_settings(args, request); })
      .and_then([&] { return read_rotation_connections(context, request); })
      .map([&] { return request; });
}

Result<Report> run_rotate(Context& context) {
  const auto request = read_rotation(context);
  if (!request) {
    return fail(request.error());
  }
  core::RotationResult result;
  Report report{.outcome = context.driver().run(core::rotation_job(*request, result))};
  const bool is_done = report.outcome.errors.empty() && !context.args.flag("dry-run");
  if (is_done) {
    report.lines.push_back(fmt::format(
        "{} cluster rotated: {}{}", request->name,
        result.renewed.empty() ? "nothing was renewed" : kubeio::join(result.renewed, ", "),
        result.expires ? ", valid until " + kubeio::format_time(*result.expires) : ""));
  }
  report.fields = kubeio::Object(
      kubeio::Json{{"cluster", request->name},
                   {"mode", result.mode ? core::mode_name(*result.mode) : ""},
                   {"renewed", result.renewed},
                   {"expires", result.expires ? kubeio::format_time(*result.expires) : ""},
                   {"ready", is_done && request->wait > kubeio::Duration::zero()}});
  return report;
}

}  // namespace

Command rotate_command() {
  return {
      .name = "rotate",
      .arguments = "NAME",
      .min_arguments = 1,
      .max_arguments = 1,
      .summary = "Renew a member's credentials in place",
      .description =
          "For a push member, renews the access token, the impersonator token and the CA, and "
          "updates the address if it has changed. For a pull member, renews both tokens, gives the "
          "agent a new certificate and restarts the agent.\n\n"
          "The new credentials are tested and stored before the old ones are revoked, and no "
          "workload is touched. The command is safe to interrupt at any point, and running it "
          "again finishes the rotation. If the stored credentials no longer work, pass "
          "--cluster-kubeconfig.",
      .examples = {{"Renew credentials that still work", "rotate edge-1"},
                   {"After the member's CA or signing key was replaced",
                    "rotate edge-1 --cluster-kubeconfig edge-1.yaml"},
                   {"The member has a new address",
                    "rotate edge-1 --cluster-api-endpoint https://edge-1.example:6443"}},
      .flags =
          {karmada_context_flag(),
           cluster_kubeconfig_flag("The member's kubeconfig (default: use the stored credentials)"),
           cluster_context_flag(),
           {.name = "cluster-api-endpoint",
            .help = "A push member's new API server address, as the control plane reaches it",
            .value_name = "URL"},
           cluster_ca_file_flag(),
           {.name = "cluster-proxy-url",
            .help =
                "The new proxy through which the control plane reaches the member; empty for none",
            .value_name = "URL"},
           bool_flag("revoke-shared",
                     "Also revoke the old tokens of ServiceAccounts that others use or created"),
           cert_expiration_flag("The lifetime of the agent's new certificate, in seconds"),
           wait_flag("2m",
                     "How long to wait for the new credentials to be in use; 0 does not wait"),
           dry_run_flag()},
      .complete = member_names(),
      .run = run_rotate};
}

}  // namespace commands
