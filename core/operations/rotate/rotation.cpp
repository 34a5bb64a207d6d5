#include "core/operations/rotate/rotation.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/operations/rotate/certificate_rotation.hpp"
#include "core/operations/rotate/connection.hpp"
#include "core/operations/rotate/token_rotation.hpp"

namespace core {
namespace {

constexpr Duration k_rotation_patience = 1min;

std::optional<Error> objection_to_rotation(const RotationRequest& request, const Cluster& cluster) {
  Error error{.kind = ErrorKind::refused, .cluster = cluster.name};
  const bool is_push = cluster.mode == SyncMode::push;
  if (cluster.object.is_terminating()) {
    error.cause = "it is being detached";
    error.next = "to finish the detach: " +
                 (is_push ? hints::detach_without_member(cluster.name, cluster.mode)
                          : hints::detach(cluster.name, cluster.mode));
  } else if (cluster.id.empty() && request.member) {
    error.cause =
        "its Cluster has no spec.id, so this command cannot verify that the kubeconfig is for this "
        "member";
    error.next = "set spec.id to the UID of the member's kube-system namespace";
  } else if (is_push && request.certificate_life) {
    error.kind = ErrorKind::usage;
    error.cause =
        "it is a push member, and --cert-expiration-seconds applies only to a pull member's agent";
  } else if (!is_push && (!request.endpoint.empty() || !request.ca.empty() || request.proxy_url)) {
    error.kind = ErrorKind::usage;
    error.cause =
        "it is a pull member, and rotate can change the address, CA or proxy only of a push member";
    error.next = "to change its address, run register again";
  } else if (is_push && !cluster.secret) {
    error.cause = "its Cluster has no spec.secretRef, so there is nothing to renew";
    error.next = hints::with_member("join", cluster.name);
  } else {
    return std::nullopt;
  }
  return error;
}

/// The connection to the member with the stored credentials, and with the address, CA and proxy
/// from the flags where they are given.
Observed<Connection> stored_way_in(View& view, const RotationRequest& request,
                                   const Cluster& cluster) {
  const auto secret = cluster.secret ? view.get(k_hub, *cluster.secret, Keep::current) : Absent();
  if (!secret.is_present()) {
    return secret.is_unknown() ? secret.unknown()
                               : Unknown{{.cause = "the control plane stores none"}};
  }
  const auto stored = stored_connection(cluster, *secret);
  return stored ? Observed<Connection>(as_requested(*stored, request)) : Unknown{stored.error()};
}

Observed<Site> reach_for_rotation(View& view, const RotationRequest& request,
                                  const Cluster& cluster, Duration patience) {
  const Site site{cluster.name, request.member ? "" : "stored"};
  const auto way = request.member ? *request.member : stored_way_in(view, request, cluster);
  if (way.is_present()) {
    view.connect(site, *way);
  }
  const auto system = way.is_present()
                          ? view.get_within(site, {kinds::k_namespace, "", "kube-system"}, patience)
                          : way.unknown();
  if (!system.is_unknown()) {
    return verified_site(view, cluster, site);
  }
  Unknown unknown = system.unknown();
  if (!request.member && !unknown.pending && unknown.error.cluster != k_hub.cluster) {
    unknown.error = {
        .cluster = cluster.name,
        .cause = "it cannot be reached with the stored credentials: " + unknown.error.cause,
        .next = hints::with_member("rotate", cluster.name)};
  }
  return unknown;
}

Plan check_rotation(View& view, const RotationRequest& request, Duration patience,
                    RotationResult& result) {
  Plan plan;
  const auto hub_id = cluster_id(view, k_hub);
  const auto cluster = named_cluster(view, plan, request.name);
  if (!cluster) {
    return plan;
  }
  result.mode = cluster->mode;
  if (const auto error = objection_to_rotation(request, *cluster)) {
    return Plan::failing(*error);
  }
  const auto site = reach_for_rotation(view, request, *cluster, patience / 3);
  if (hub_id.is_unknown() || site.is_unknown()) {
    Unknown unknown = hub_id.is_unknown() ? hub_id.unknown() : site.unknown();
    if (unknown.error.reason == k_wrong_cluster) {
      unknown.error.next = "nothing was changed; check --cluster-kubeconfig and --cluster-context";
    }
    return plan.require(unknown);
  }
  RotationSubject subject{request, *cluster, {*hub_id, request.name}, *site, patience};
  subject.attachment.unrecorded = !serves(cluster->object, subject.attachment);
  if (cluster->mode == SyncMode::push) {
    return plan_token_rotation(view, subject, result);
  }
  plan = plan_certificate_rotation(view, subject, result);
  const bool has_tokens = cluster->secret || cluster->impersonator_secret;
  return plan.is_settled() && has_tokens ? plan_token_rotation(view, subject, result, plan.then)
                                         : plan;
}

}  // namespace

Job rotation_job(const RotationRequest& request, RotationResult& result) {
  const Duration patience = request.wait > 0s
                                ? std::clamp<Duration>(request.wait, 5s, k_rotation_patience)
                                : k_rotation_patience;
  return {request.name,
          {{.title = "Checking " + request.name + " and its credentials",
            .decide = [request, patience, &result](
                          View& view) { return check_rotation(view, request, patience, result); },
            .limit = patience}}};
}

}  // namespace core
