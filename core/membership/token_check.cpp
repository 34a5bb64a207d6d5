#include "core/membership/token_check.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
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

Plan token_refused(View& view, const Enrolment& enrolment, Error error) {
  error.next =
      "a proxy in front of the member, such as Rancher's, may refuse ServiceAccount tokens: give "
      "the API server's own address with --cluster-api-endpoint. If there is no proxy, the token "
      "is stale: delete its Secret on " +
      enrolment.name + ", and run the same command again";
  const Time due = view.since("the token is refused") + k_new_account_grace;
  return view.now() < due ? Plan::waiting(std::move(error)).revisit_at(due)
                          : Plan::failing(std::move(error));
}

}  // namespace

Plan check_member_token(View& view, Enrolment& enrolment, Duration patience) {
  // If the endpoint is meant only for the control plane, another server may answer at that address
  // from this machine. The token is therefore sent there only if TLS verifies the server.
  const bool can_be_verified = !enrolment.insecure || enrolment.shares_route;
  if (!enrolment.endpoint.starts_with("https://") || !can_be_verified) {
    return {};
  }
  const CredentialRefs refs(enrolment.name, enrolment.ns);
  const auto secret = view.get(enrolment.member, refs.token, Keep::current);
  if (secret.is_unknown()) {
    return Plan::awaiting(secret.unknown());
  }
  if (secret.is_absent() || secret->secret_data("token").empty()) {
    return Plan::waiting(unfilled_token(enrolment.name, refs.token));
  }
  const auto read_trusting = [&](const std::string& ca) {
    const Site site{enrolment.name, ca.empty() ? "new token, system's roots" : "new token"};
    view.connect(site, {.server = enrolment.endpoint,
                        .ca = ca,
                        .insecure = enrolment.insecure,
                        .tls_server_name = enrolment.tls_server_name,
                        .proxy_url = enrolment.proxy_url,
                        .token = kubeio::Sensitive(secret->secret_data("token"))});
    const ObjectRef system{kinds::k_namespace, "", "kube-system"};
    return enrolment.shares_route ? view.get(site, system, Keep::once)
                                  : view.get_within(site, system, patience / 6);
  };
  auto seen = read_trusting(enrolment.insecure ? "" : member_ca_bundle(enrolment, *secret));
  if (is_untrusted_server(seen) && enrolment.ca.empty()) {
    seen = read_trusting("");
    enrolment.trusts_system_roots = !seen.is_unknown() || seen.unknown().error.status != 0;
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
                            enrolment.endpoint, error.cause);
  if (is_refusal) {
    return token_refused(view, enrolment, std::move(error));
  }
  if (!enrolment.shares_route) {
    return {};
  }
  if (is_untrusted_server(seen)) {
    error.next = "pass the CA that signed the endpoint's certificate with --cluster-ca-file";
    return Plan::failing(std::move(error));
  }
  return Plan::waiting(std::move(error));
}

}  // namespace core
