#include "core/operations/rotate/rotation.hpp"

#include <algorithm>

#include "core/controllers/cluster/taint.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/operations/rotate/certificate_rotation.hpp"
#include "core/operations/rotate/connection.hpp"
#include "core/operations/rotate/token_rotation.hpp"

namespace core {
namespace {

constexpr Duration k_rotation_phase_timeout = 1min;

std::optional<Error> refusal_of_rotation(const RotationRequest& request, const Cluster& cluster) {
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
  } else if (is_push && request.certificate_life && !request.is_one_of_several) {
    error.kind = ErrorKind::usage;
    error.cause =
        "it is a push member, and --cert-expiration-seconds applies only to a pull member's agent";
  } else if (!is_push && request.sets_route()) {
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
Required<Connection> connection_from_stored_token(View& view, const RotationRequest& request,
                                                  const Cluster& cluster) {
  const auto secret =
      cluster.secret ? view.get(k_control_plane, *cluster.secret, ReadMode::watch) : Absent();
  if (!secret.is_present()) {
    return secret.is_unknown() ? secret.unknown()
                               : Unknown{{.cause = "the control plane stores none"}};
  }
  const auto stored = stored_connection(cluster, *secret);
  return stored ? Required<Connection>(as_requested(*stored, request)) : Unknown{stored.error()};
}

Required<Endpoint> connect_for_rotation(View& view, const RotationRequest& request,
                                        const Cluster& cluster, Duration phase_timeout) {
  const Endpoint endpoint{cluster.name, request.member ? "" : "stored"};
  const auto connection =
      request.member ? *request.member : connection_from_stored_token(view, request, cluster);
  if (connection.is_present()) {
    view.connect(endpoint, *connection);
  }
  const auto system = connection.is_present()
                          ? view.get_within(endpoint, k_kube_system, phase_timeout)
                          : connection.unknown();
  if (!system.is_unknown()) {
    return verified_endpoint(view, cluster, endpoint);
  }
  Unknown unknown = system.unknown();
  if (!request.member && !unknown.pending && unknown.error.cluster != k_control_plane.cluster) {
    unknown.error = {
        .cluster = cluster.name,
        .cause = "it cannot be reached with the stored credentials: " + unknown.error.cause,
        .next = hints::with_member("rotate", cluster.name)};
  }
  return unknown;
}

Plan check_rotation(View& view, const RotationRequest& request, Duration phase_timeout,
                    RotationResult& result) {
  Plan plan;
  const auto control_plane_id = cluster_id(view, k_control_plane);
  const auto cluster = named_cluster(view, plan, request.name);
  if (!cluster) {
    return plan;
  }
  result.mode = cluster->mode;
  if (const auto error = refusal_of_rotation(request, *cluster)) {
    return Plan::failing(*error);
  }
  const auto endpoint = connect_for_rotation(view, request, *cluster, phase_timeout / 3);
  if (const Unknown* first = first_unknown(control_plane_id, endpoint)) {
    Unknown unknown = *first;
    if (unknown.error.reason == k_wrong_cluster) {
      unknown.error.next = "nothing was changed; check --cluster-kubeconfig and --cluster-context";
    }
    return plan.require(unknown);
  }
  RotationSubject subject{
      request, *cluster, {*control_plane_id, request.name}, *endpoint, phase_timeout};
  subject.attachment.unrecorded = !serves(cluster->object, subject.attachment);
  if (cluster->mode == SyncMode::push) {
    return plan_token_rotation(view, subject, result);
  }
  plan = plan_certificate_rotation(view, subject, result);
  const bool has_tokens = cluster->secret || cluster->impersonator_secret;
  return plan.is_settled() && has_tokens
             ? plan_token_rotation(view, subject, result, plan.next_phases)
             : plan;
}

}  // namespace

Job rotation_job(const RotationRequest& request, RotationResult& result) {
  const Duration phase_timeout =
      request.wait > 0s ? std::clamp<Duration>(request.wait, 5s, k_rotation_phase_timeout)
                        : k_rotation_phase_timeout;
  const auto check = [=, &result](View& view) {
    return check_rotation(view, request, phase_timeout, result);
  };
  return {request.name,
          {{.title = "Checking " + request.name + " and its credentials",
            .reconcile = check,
            .limit = phase_timeout}}};
}

}  // namespace core
