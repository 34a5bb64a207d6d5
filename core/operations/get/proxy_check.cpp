#include "core/operations/get/proxy_check.hpp"

#include "core/engine/plan/endpoint.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/get/liveness.hpp"

namespace core {

Result<std::optional<Error>> check_cluster_proxy(ClusterAccess& access, const std::string& member,
                                                 Duration timeout) {
  const auto members = access.find_members({member});
  if (!members || !members->errors.empty()) {
    return fail(members ? members->errors.front() : members.error());
  }
  if (!access.has_proxy()) {
    return fail({.cluster = k_control_plane.cluster,
                 .cause = "there is no cluster proxy, because Clusters are not served by "
                          "karmada-aggregated-apiserver",
                 .next = "use the member's own kubeconfig, or read its objects as in: " +
                         hints::musterctl({"get", "pods", "-A", "-s", "members", "-C", member})});
  }
  const auto api = kubeio::await<std::shared_ptr<kubeio::Api>>(
      access.loop(), [&](auto reply) { return access.connect(member, reply); });
  if (!api) {
    return fail(api.error());
  }
  std::optional<Result<std::string>> answer;
  const auto asking = (*api)->fetch("/api", [&](Result<std::string> reply) { answer = reply; });
  if (!access.loop().sleep(timeout, [&] { return answer.has_value(); })) {
    return fail(kubeio::interrupted_error());
  }
  if (answer && *answer) {
    return std::nullopt;
  }
  Error error = access.explain(member, answer ? answer->error() : silent_member_error(timeout));
  error.cause = (error.status == 403 ? "the cluster proxy refuses you: "
                                     : "the cluster proxy cannot reach the member: ") +
                error.cause;
  return std::optional(error);
}

}  // namespace core
