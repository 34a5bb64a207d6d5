#include "core/membership/reach_member.hpp"

#include "core/helper/cluster_proxy.hpp"
#include "core/helper/member_client.hpp"

namespace core {
namespace {

Required<Endpoint> verified_within(View& view, const Cluster& cluster,
                                   const Required<Endpoint>& endpoint, Duration timeout) {
  const auto answer = endpoint.is_present() ? view.get_within(*endpoint, k_kube_system, timeout)
                                            : endpoint.unknown();
  return answer.is_unknown() ? answer.unknown() : verified_endpoint(view, cluster, endpoint);
}

}  // namespace

Required<Endpoint> reach_member(View& view, const Cluster& cluster,
                                const CredentialSources& sources) {
  if (sources.member) {
    const Endpoint given{cluster.name, "given"};
    view.connect(given, *sources.member);
    return verified_within(view, cluster, given, sources.timeout);
  }
  auto stored = verified_within(view, cluster, stored_endpoint(view, cluster), sources.timeout);
  // The proxy works only with the impersonator's token.
  if (!stored.has_failed() || !cluster.impersonator_secret) {
    return stored;
  }
  auto proxied = verified_within(view, cluster,
                                 proxied_or_stored_endpoint(view, sources.control_plane, cluster),
                                 sources.timeout);
  if (!proxied.has_failed() || proxied.unknown().error.cause == stored.unknown().error.cause) {
    return proxied;
  }
  Unknown both = stored.unknown();
  both.error.cause += "; through the cluster proxy: " + proxied.unknown().error.cause;
  return both;
}

}  // namespace core
