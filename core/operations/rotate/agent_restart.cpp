#include "core/operations/rotate/agent_restart.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// An old agent's last renewal may arrive this long after its Pod is seen to have gone.
constexpr Duration k_late_renewal = 1s;

Query agent_pods(const Object& deployment) {
  std::vector<std::string> terms;
  for (const auto& [key, value] : kubeio::map_at(deployment.json(), "spec.selector.matchLabels")) {
    terms.push_back(key + "=" + value);
  }
  return {.type = kinds::k_pod, .ns = deployment.ns(), .label_selector = kubeio::join(terms, ",")};
}

bool is_renewed_by_new_agent(View& view, const AgentRestart& restart, const Object& lease,
                             const Objects& pods) {
  const std::string& holder = lease.text("spec.holderIdentity");
  if (holder.empty() || (restart.agent.elects_leader && holder == restart.old_holder)) {
    return false;
  }
  const auto is_new_pod = [&](const Object& pod) {
    return pod.annotation(k_restart_annotation) == restart.restart_id;
  };
  // A holder's identity begins with its host name, which is its Pod's name unless the Pod shares
  // the node's network.
  const auto is_new_holder = [&](const Object& pod) {
    return is_new_pod(pod) && holder.starts_with(pod.name() + "_");
  };
  if (std::any_of(pods.begin(), pods.end(), is_new_holder)) {
    return true;
  }
  // A terminating Pod counts too, since it may run until its grace period ends.
  const auto may_run_old_agent = [&](const Object& pod) {
    return !is_new_pod(pod) && pod.name().starts_with(restart.agent.deployment.name() + "-") &&
           !kubeio::contains({"Failed", "Succeeded"}, pod.text("status.phase"));
  };
  if (std::any_of(pods.begin(), pods.end(), may_run_old_agent)) {
    return false;
  }
  // The holder does not name a Pod. But no old Pod is left, so a late enough renewal must come from
  // a new one.
  const Time alone_since = view.since("no old agent runs");
  return view.since("renewed at " + lease.text("spec.renewTime")) > alone_since + k_late_renewal;
}

}  // namespace

ObjectRef agent_lease(const Agent& agent) {
  return agent.elects_leader
             ? ObjectRef{kinds::k_lease, agent.lease_namespace, agent_lease_name(agent.cluster)}
             : ObjectRef{kinds::k_lease, k_cluster_namespace, agent.cluster};
}

Plan await_restarted_agent(View& view, const AgentRestart& restart) {
  const ObjectRef deployment = restart.agent.deployment.ref(kinds::k_deployment);
  Plan plan = await_agent(view, restart.member, deployment);
  const auto lease = view.get(k_control_plane, agent_lease(restart.agent), ReadMode::watch);
  const auto pods =
      view.list(restart.member, agent_pods(restart.agent.deployment), ReadMode::watch);
  if (const Unknown* unknown = first_unknown(lease, pods)) {
    return plan.await(*unknown);
  }
  if (plan.is_settled() &&
      (lease.is_absent() || !is_renewed_by_new_agent(view, restart, *lease, *pods))) {
    plan.waits.push_back({.cluster = restart.member.cluster,
                          .cause = "no agent with the new certificate has taken over yet",
                          .next = agent_log_hint(restart.member.cluster, deployment)});
  }
  return plan;
}

}  // namespace core
