#include "core/operations/rotate/connection.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/object_edit.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/pki/pki.hpp"

namespace core {
namespace {

Connection trusting(Connection route, const std::string& ca) {
  if (!route.insecure && !ca.empty()) {
    route.ca = ca;
  }
  return route;
}

/// Present if a server with a trusted certificate answers. The request has no credentials, so an
/// answer of 401 or 403 counts too.
Required<bool> try_route(View& view, const RotationSubject& subject, const Connection& route,
                         const std::string& label) {
  const Endpoint endpoint{subject.name, label};
  view.connect(endpoint, route);
  const auto seen = view.get_within(endpoint, k_kube_system, subject.phase_timeout / 6);
  if (seen.is_unknown() && (seen.is_pending() || seen.unknown().error.status == 0)) {
    return seen.unknown();
  }
  return true;
}

/// Handles a route that does not answer from this machine. The rotation is refused if the user gave
/// no kubeconfig for the member. A route that flags have changed is also refused if the member is
/// Ready, or if the server's certificate is not trusted. In any other case the tokens are verified
/// over the kubeconfig's route.
std::optional<RotationRoute> untried_route(Plan& plan, const RotationSubject& subject,
                                           const Connection& before, const Connection& wanted,
                                           const Error& error) {
  const bool is_ready = subject.cluster.is_ready();
  const bool is_unsafe_change =
      subject.sets_route() && (is_ready || error.reason == kubeio::k_untrusted);
  if (!subject.member || is_unsafe_change) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = subject.name,
         .cause = fmt::format(
             "the connection to {} does not work from this machine, so nothing was changed: {}",
             wanted.server, error.cause),
         .next = "check the address, CA and proxy flags; if only the control plane can reach the "
                 "address, give those flags to: " +
                 hints::with_member("join", subject.name)});
    return std::nullopt;
  }
  const Connection own = without_credentials(*subject.member);
  // The kubeconfig's address may be one that only this machine can reach, so it is never stored.
  if (subject.cluster.mode == SyncMode::push) {
    plan.notes.push_back({Note::Kind::warning, subject.name, "",
                          fmt::format("the address that the control plane uses for it, {}, cannot "
                                      "be verified from this machine: {}",
                                      wanted.server, error.cause),
                          "if the member has moved, run again with --cluster-api-endpoint"});
  }
  if (is_ready && before.ca.empty()) {
    // An empty CA bundle means the system's roots, and storing any CA would replace them.
    return RotationRoute{before, before, own};
  }
  return RotationRoute{
      before, subject.ca.empty() ? trusting(wanted, merge_bundles(before.ca, wanted.ca)) : wanted,
      own};
}

}  // namespace

Connection as_requested(Connection connection, const RotationRequest& request) {
  if (!request.api_endpoint.empty() && request.api_endpoint != connection.server) {
    connection.server = request.api_endpoint;
    connection.tls_server_name.clear();
  }
  if (!request.ca.empty()) {
    connection.ca = request.ca;
    connection.insecure = false;
  }
  connection.proxy_url = request.proxy_url.value_or(connection.proxy_url);
  return connection;
}

std::string merge_bundles(std::string first, const std::string& second) {
  for (const auto& certificate :
       kubeio::parse_certificates(second).value_or(std::vector<kubeio::Certificate>())) {
    if (first.find(kubeio::trim(certificate.pem)) == std::string::npos) {
      first += (first.empty() || first.ends_with('\n') ? "" : "\n") + certificate.pem;
    }
  }
  return first;
}

std::optional<RotationRoute> choose_rotation_route(View& view, Plan& plan,
                                                   const RotationSubject& subject,
                                                   const std::string& stored_ca,
                                                   const std::string& reported_ca) {
  const Connection before = stored_route(subject.cluster, stored_ca);
  // An agent may have reported no address, or no Secret to keep a CA in.
  const bool has_no_route = before.server.empty() || !subject.cluster.secret;
  if (subject.member && subject.cluster.mode == SyncMode::pull && has_no_route) {
    return RotationRoute{before, before, without_credentials(*subject.member)};
  }
  const std::string fresh_ca = merge_bundles(reported_ca, subject.member ? subject.member->ca : "");
  const Connection fresh = as_requested(trusting(before, fresh_ca), subject);
  const Connection kept = as_requested(before, subject);
  const auto with_fresh = try_route(view, subject, fresh, "new route");
  if (with_fresh.is_present()) {
    return RotationRoute{before, fresh, fresh};
  }
  const auto with_kept = kept == fresh ? with_fresh : try_route(view, subject, kept, "old route");
  if (with_fresh.is_pending() || with_kept.is_pending()) {
    plan.await(with_fresh.is_pending() ? with_fresh.unknown() : with_kept.unknown());
    return std::nullopt;
  }
  if (with_kept.is_present()) {
    return RotationRoute{before, kept, kept};
  }
  return untried_route(plan, subject, before, fresh, with_fresh.unknown().error);
}

Plan store_rotation_route(View& view, const std::string& name, const Connection& route) {
  Plan plan;
  const auto cluster = named_cluster(view, plan, name);
  if (!cluster) {
    return plan;
  }
  Json json = cluster->object.json();
  const Connection stored = stored_route(*cluster, "");
  set_field(json["spec"], "apiEndpoint", route.server);
  if (stored.proxy_url != route.proxy_url) {
    set_field(json["spec"], "proxyURL", route.proxy_url);
  }
  if (stored.insecure != route.insecure) {
    set_field(json["spec"], "insecureSkipTLSVerification", route.insecure);
  }
  set_annotation(json, k_tls_server_name_annotation, route.tls_server_name);
  return patch_if_changed(kinds::k_cluster, cluster->object, json,
                          "the member's address, proxy or TLS settings have changed");
}

}  // namespace core
