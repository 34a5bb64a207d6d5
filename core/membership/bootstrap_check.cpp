#include "core/membership/bootstrap_check.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/bootstrap_tokens.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"

namespace core {
namespace {

Hint install_bootstrap_hint() {
  return hints::musterctl({"install-apis", "--bootstrap-only"});
}

Plan check_cluster_info(View& view, const Connection& control_plane,
                        const std::vector<std::string>& pins) {
  const Endpoint anonymous{k_control_plane.cluster, "anonymous"};
  view.connect(anonymous, without_credentials(control_plane));
  const auto probe = view.probe(anonymous, k_cluster_info_path);
  if (probe.is_unknown()) {
    return Plan::awaiting(probe.unknown());
  }
  if (!probe->body) {
    const Error& error = probe->body.error();
    return kubeio::is_denied(error) || error.status == 404
               ? Plan::failing(explain_cluster_info_refusal(error))
               : Plan();
  }
  const Object info(kubeio::parse_json(*probe->body).value_or(Json::object()));
  const auto authorities = kubeio::unverified_ca_bundle(info, pins);
  if (authorities) {
    return {};
  }
  return Plan::failing({.cluster = k_control_plane.cluster,
                        .object = k_cluster_info_name,
                        .cause = authorities.error().cause,
                        .next = "use a kubeconfig with the API server's own address and CA; if "
                                "this one has them, delete that ConfigMap and run: " +
                                install_bootstrap_hint()});
}

Plan check_bootstrap_role(View& view, const kubeio::Access& access, const char* who) {
  const auto allowed = view.allowed(k_control_plane, access);
  if (allowed.is_pending()) {
    return Plan::awaiting(allowed.unknown());
  }
  if (allowed.is_unknown() || *allowed) {
    return {};
  }
  return Plan::failing(
      {.cluster = k_control_plane.cluster,
       .cause = fmt::format("{} may not {} {}, which register needs", who, access.verb,
                            access.ref.type.plural),
       .next = "install the missing RBAC, unless it was deleted on purpose after a token leaked: " +
               install_bootstrap_hint()});
}

}  // namespace

Error explain_cluster_info_refusal(Error error) {
  error.cluster = k_control_plane.cluster;
  error.object = k_cluster_info_name;
  if (error.status == 401) {
    error.cause = "register reads it anonymously, and the server refuses anonymous requests (401)";
    error.next = "start the control plane's API server with --anonymous-auth=true";
  } else {
    error.cause =
        fmt::format("register needs it, and it is missing{} ({})",
                    error.status == 404 ? "" : " or may not be read anonymously", error.status);
    error.next =
        "check that the address is a Karmada API server's; karmada-operator does not create this "
        "ConfigMap, so install it with: " +
        install_bootstrap_hint();
  }
  return error;
}

Plan check_bootstrap(View& view, const Connection& control_plane,
                     const std::vector<std::string>& pins, const std::vector<std::string>& groups) {
  Plan plan = check_cluster_info(view, control_plane, pins);
  // Only the default group is checked. A user who names other groups binds their roles, and may do
  // so later.
  if (kubeio::contains(groups, k_default_token_group)) {
    plan.merge(
        check_bootstrap_role(view,
                             {.verb = "create",
                              .ref = {kinds::k_csr},
                              .who = {.user = "system:bootstrap:abcdef",
                                      .groups = {"system:authenticated", "system:bootstrappers",
                                                 k_default_token_group}}},
                             "a bootstrap token"));
  }
  plan.merge(check_bootstrap_role(
      view,
      {.verb = "create",
       .ref = {kinds::k_cluster_role},
       .who = {.user = k_generator_user, .groups = {"system:authenticated", k_agents_group}}},
      k_generator_user));
  if (plan.failures.size() > 1) {  // One command fixes them all.
    plan.failures.resize(1);
  }
  return plan;
}

}  // namespace core
