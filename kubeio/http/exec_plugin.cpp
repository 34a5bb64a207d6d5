#include "kubeio/http/exec_plugin.hpp"

#include <unistd.h>

#include "kubeio/base/text.hpp"
#include "kubeio/http/subprocess.hpp"
#include "kubeio/http/transport_config.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace kubeio::remote {
namespace {

Json cluster_info(const ExecPlugin& plugin, const Connection& connection) {
  Json cluster = cluster_entry(connection);
  if (connection.disable_compression) {
    cluster["disable-compression"] = true;
  }
  cluster["config"] = parse_json(plugin.cluster_config).value_or(Json());
  return cluster;
}

Program program_of(const ExecPlugin& plugin, const Connection& connection,
                   const StringMap& environment, bool interactive) {
  Json info;
  info["apiVersion"] = plugin.api_version;
  info["kind"] = "ExecCredential";
  info["spec"]["interactive"] = interactive;
  if (plugin.provide_cluster_info) {
    info["spec"]["cluster"] = cluster_info(plugin, connection);
  }
  Program program{.arguments = plugin.args, .environment = plugin.env, .use_stdin = interactive};
  program.arguments.insert(program.arguments.begin(), plugin.command);
  program.environment.insert(environment.begin(), environment.end());
  program.environment["KUBERNETES_EXEC_INFO"] = to_text(info);
  return program;
}

Error plugin_error(const ExecPlugin& plugin, const Error& error) {
  std::string next = "run it yourself to see what it needs, or check `exec` in the kubeconfig";
  if (error.reason == k_not_installed) {
    next = plugin.install_hint.empty() ? "install it, or check `exec.command` in the kubeconfig"
                                       : trim(plugin.install_hint);
  }
  return {.cause = "the credential plugin " + plugin.command + " " + error.cause, .next = next};
}

}  // namespace

Result<IssuedCredential> decode_exec_credential(std::string_view output,
                                                const std::string& api_version) {
  // kubectl also accepts YAML, and does not require `kind`.
  auto json = parse_json(output);
  if (!json) {
    json = parse_yaml(output);
  }
  if (!json || !json->is_object() || !contains({"", "ExecCredential"}, text_at(*json, "kind"))) {
    return fail({.cause = "did not print an ExecCredential in JSON"});
  }
  if (text_at(*json, "apiVersion") != api_version) {
    return fail({.cause = "did not return the apiVersion " + api_version +
                          ", which the kubeconfig asks for"});
  }
  const std::string token(trim(text_at(*json, "status.token")));
  const IssuedCredential result{
      .credential = {.authorization = Sensitive(token.empty() ? "" : "Bearer " + token),
                     .certificate = text_at(*json, "status.clientCertificateData"),
                     .key = Sensitive(text_at(*json, "status.clientKeyData"))},
      .expires = parse_time(text_at(*json, "status.expirationTimestamp"))};
  if (result.credential.certificate.empty() != result.credential.key.empty()) {
    return fail({.cause = "gave a certificate without its key, or a key without its certificate"});
  }
  if (token.empty() && result.credential.certificate.empty()) {
    return fail({.cause = "gave neither a token nor a certificate"});
  }
  if (!fits_in_header(token)) {
    return fail({.cause = "gave a token that holds a control character"});
  }
  if (!result.expires && has(*json, "status.expirationTimestamp")) {
    return fail({.cause = "gave an expirationTimestamp that is not an RFC 3339 time"});
  }
  return result;
}

CancelHandle run_exec_plugin(EventLoop& loop, const ExecPlugin& plugin,
                             const Connection& connection, const StringMap& environment,
                             Duration limit, Reply<IssuedCredential> reply) {
  const bool interactive =
      plugin.interactive != ExecPlugin::Interactive::never && ::isatty(STDIN_FILENO) == 1;
  const auto on_output = [plugin, reply = std::move(reply)](const Result<std::string>& output) {
    auto result = output ? decode_exec_credential(*output, plugin.api_version)
                         : Result<IssuedCredential>(fail(output.error()));
    if (!result) {
      result.error() = plugin_error(plugin, result.error());
    }
    reply(std::move(result));
  };
  if (plugin.interactive == ExecPlugin::Interactive::always && !interactive) {
    return loop.after({}, [on_output] {
      on_output(fail({.cause = "needs a terminal, and standard input is not one"}));
    });
  }
  return run_program(loop, program_of(plugin, connection, environment, interactive), limit,
                     on_output);
}

}  // namespace kubeio::remote
