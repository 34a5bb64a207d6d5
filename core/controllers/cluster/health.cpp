#include "core/controllers/cluster/health.hpp"

#include <fmt/core.h>

#include "core/helper/member_client.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_not_reachable = "ClusterNotReachable";
constexpr const char* k_no_credentials = "StatusCollectionFailed";
/// Reasons for `Ready=False` that only musterctl uses. Karmada reports both cases as
/// `ClusterNotReachable`.
constexpr const char* k_credentials_refused = "CredentialsRefused";
constexpr const char* k_server_untrusted = "ServerUntrusted";

/// The health of a member on which `request` has failed. The message has no detail that varies
/// between probes, because each new message would cause a status write.
MemberHealth failing(const Error& error, const std::string& request) {
  if (kubeio::is_denied(error)) {
    return {k_credentials_refused,
            error.status == 401
                ? "the member refuses the credentials (401 Unauthorized)"
                : "the member accepts the credentials but grants them no access (403 Forbidden)"};
  }
  if (error.reason == kubeio::k_untrusted) {
    return {k_server_untrusted, "the member's certificate does not verify"};
  }
  if (error.status == 0) {
    return {k_not_reachable, "the member does not answer " + request};
  }
  return {.reason = k_not_reachable,
          .message = fmt::format("the member answers {} with {}", request, error.status),
          .responds = true};
}

Observed<Probe> probe_readiness(View& view, const Endpoint& endpoint, Duration every) {
  auto probe = view.probe(endpoint, "/readyz", every);
  if (probe.is_present() && !probe->body && probe->body.error().status == 404) {
    return view.probe(endpoint, "/healthz", every);
  }
  return probe;
}

}  // namespace

Required<MemberHealth> observe_health(View& view, const Cluster& cluster,
                                      const Observed<Endpoint>& member, const Settings& settings) {
  if (!member.is_present()) {
    const Error& error = member.unknown().error;
    if (error.reason == k_wrong_cluster) {
      return MemberHealth{k_wrong_cluster, error.cause};
    }
    if (member.is_pending() || error.cluster != cluster.name) {
      return member.unknown();
    }
    return MemberHealth{k_no_credentials,
                        error.object.empty() ? error.cause : error.object + ": " + error.cause};
  }

  // An open watch keeps working after its credentials are revoked, so each round of probes also
  // makes a new authenticated request.
  const Duration every = settings.status_update_frequency;
  const auto readiness = probe_readiness(view, *member, every);
  const auto access = view.probe(*member, "/api/v1/namespaces/kube-system", every);
  const auto system = view.get(*member, k_kube_system, ReadMode::watch);
  if (system.is_present() && cluster.is_other_than(system->uid())) {
    const char* field =
        cluster.id == cluster.object.text("spec.id") ? "spec.id" : k_member_uid_annotation;
    return MemberHealth{
        k_wrong_cluster,
        fmt::format("the server that answers is another cluster: its ID is {}, and {} is {}",
                    system->uid(), field, cluster.id)};
  }
  if (!readiness.is_present()) {
    return readiness.unknown();
  }
  if (!readiness->body) {
    return failing(readiness->body.error(), "its health probe");
  }
  if (!access.is_present()) {
    return access.unknown();
  }
  if (!access->body && kubeio::is_denied(access->body.error())) {
    return failing(access->body.error(), "a read");
  }
  if (system.is_pending()) {
    return system.unknown();
  }
  if (system.is_unknown()) {
    return failing(system.unknown().error, "a watch");
  }
  if (system.is_absent()) {
    return MemberHealth{k_wrong_cluster, "the server that answers has no kube-system namespace"};
  }
  return MemberHealth{.reason = "ClusterReady",
                      .message = "the member is healthy and accepts the credentials",
                      .healthy = true,
                      .responds = true};
}

Duration health_threshold(const Cluster& cluster, const MemberHealth& health,
                          const Settings& settings) {
  // `Ready=Unknown` means that the agent stopped reporting, not that the member failed, so no
  // threshold applies.
  if (!cluster.ready || cluster.ready->status == "Unknown" ||
      cluster.is_ready() == health.healthy) {
    return 0s;
  }
  if (!health.healthy) {
    return health.reason == k_wrong_cluster ? 0s : settings.failure_threshold;
  }
  // Credentials, certificates and cluster IDs do not flap. If they work again, someone has fixed
  // them, so the success threshold does not apply.
  const bool was_misconfigured = kubeio::contains(
      {k_credentials_refused, k_server_untrusted, k_no_credentials, k_wrong_cluster},
      cluster.ready->reason);
  return was_misconfigured ? 0s : settings.success_threshold;
}

}  // namespace core
