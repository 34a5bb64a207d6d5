#include "core/membership/token_check.hpp"

#include <fmt/core.h>

#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"

namespace core {
namespace {

/// A rejected token is retried for this long, because an API server's caches may not have a new
/// ServiceAccount yet.
constexpr Duration k_new_account_grace = 2s;

bool is_untrusted_server(const Observed<Object>& seen) {
  return seen.has_failed() && seen.unknown().error.reason == kubeio::k_untrusted;
}

/// Whether the server has rejected the token itself. A 403 that names the ServiceAccount means that
/// the token was accepted and the new role is not in effect yet.
bool is_token_refusal(const Error& error, const ObjectRef& account) {
  const auto user = fmt::format("system:serviceaccount:{}:{}", account.ns, account.name);
  return error.status != 0 && !kubeio::is_transient(error) &&
         (error.status != 403 || error.cause.find(user) == std::string::npos);
}

Plan token_refused(View& view, const ClusterRegisterOptions& options, Error error) {
  error.next =
      "a proxy in front of the member, such as Rancher's, may refuse ServiceAccount tokens: give "
      "the API server's own address with --cluster-api-endpoint. If there is no proxy, the token "
      "is stale: delete its Secret on " +
      options.name + ", and run the same command again";
  const Time due = view.since("the token is refused") + k_new_account_grace;
  return view.now() < due ? Plan::waiting(std::move(error)).requeue_by(due)
                          : Plan::failing(std::move(error));
}

}  // namespace

Plan check_member_token(View& view, ClusterRegisterOptions& options, Duration timeout) {
  // If the endpoint is meant only for the control plane, another server may answer at that address
  // from this machine. The token is therefore sent there only if TLS verifies the server.
  const bool can_be_verified = !options.insecure || options.uses_same_connection;
  if (!options.api_endpoint.starts_with("https://") || !can_be_verified) {
    return {};
  }
  const CredentialRefs refs(options.name, options.ns);
  const auto secret = view.get(options.member, refs.token, ReadMode::watch);
  if (secret.is_unknown()) {
    return Plan::awaiting(secret.unknown());
  }
  if (secret.is_absent() || secret->secret_data("token").empty()) {
    return Plan::waiting(token_not_issued(options.name, refs.token));
  }
  const auto read_trusting = [&](const std::string& ca) {
    const Endpoint endpoint{options.name, ca.empty() ? "new token, system's roots" : "new token"};
    view.connect(endpoint, {.server = options.api_endpoint,
                            .ca = ca,
                            .insecure = options.insecure,
                            .tls_server_name = options.tls_server_name,
                            .proxy_url = options.proxy_url,
                            .token = kubeio::Sensitive(secret->secret_data("token"))});
    return options.uses_same_connection ? view.get(endpoint, k_kube_system, ReadMode::once)
                                        : view.get_within(endpoint, k_kube_system, timeout / 6);
  };
  auto seen = read_trusting(options.insecure ? "" : member_ca_bundle(options, *secret));
  if (is_untrusted_server(seen) && options.ca.empty()) {
    seen = read_trusting("");
    options.trusts_system_roots = !seen.is_unknown() || seen.unknown().error.status != 0;
  }
  if (!seen.is_unknown()) {
    return {};
  }
  if (seen.is_pending()) {
    return Plan::awaiting(seen.unknown());
  }
  Error error = seen.unknown().error;
  const bool is_refusal = is_token_refusal(error, refs.account);
  error.object = describe(refs.token);
  error.cause = fmt::format("the control plane could not use its token at {}: {}",
                            options.api_endpoint, error.cause);
  if (is_refusal) {
    return token_refused(view, options, std::move(error));
  }
  if (!options.uses_same_connection) {
    return {};
  }
  if (is_untrusted_server(seen)) {
    error.next = "pass the CA that signed the endpoint's certificate with --cluster-ca-file";
    return Plan::failing(std::move(error));
  }
  return Plan::waiting(std::move(error));
}

}  // namespace core
