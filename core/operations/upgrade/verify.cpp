#include "core/operations/upgrade/verify.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/condition.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "core/operations/rotate/agent_restart.hpp"
#include "core/operations/upgrade/find_agent.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// A renewal that is seen this soon after a change may still be the previous process's.
constexpr Duration k_renewal_in_flight = 1s;
/// An agent may well exit once or twice while a sidecar or the network comes up.
constexpr std::int64_t k_restarts_of_crash_loop = 3;
/// The kubelet tries a pull three times in this time.
constexpr Duration k_pull_patience = 1min;

/// The entry for the agent's container in a Pod's `spec.containers` or `status.containerStatuses`.
const Json& agent_entry(const Object& pod, const char* list, const Agent& agent) {
  static const Json none;
  const std::string name = agent_container_name(agent);
  for (const Json* entry : items_at(pod.json(), list)) {
    if (text_at(*entry, "name") == name) {
      return *entry;
    }
  }
  return none;
}

/// Adds what keeps a new Pod from running to the plan's waits, or to its failures if more waiting
/// is pointless.
void diagnose_pod(View& view, Plan& plan, const AgentCheck& check, const Agent& agent,
                  const Object& pod) {
  const Json& status = agent_entry(pod, "status.containerStatuses", agent);
  const std::int64_t restarts = integer_at(status, "restartCount");
  const std::string& reason = text_at(status, "state.waiting.reason");
  const std::string& message = text_at(status, "state.waiting.message");
  Error error{.cluster = agent.cluster, .object = describe(pod.ref(kinds::k_pod))};
  bool is_hopeless = false;
  if (kubeio::flag_at(status, "ready")) {
    return;
  }
  if (restarts > 0) {
    error.cause = "the agent has been restarted " +
                  kubeio::counted(static_cast<std::size_t>(restarts), "time");
    if (const Json& last = at(status, "lastState.terminated"); last.is_object()) {
      error.cause += fmt::format(", last after exit code {} ({})", integer_at(last, "exitCode"),
                                 text_at(last, "reason"));
    }
    is_hopeless = restarts >= k_restarts_of_crash_loop;
  } else if (reason.find("Image") != std::string::npos) {
    error.cause = fmt::format("the image cannot be pulled: {}, {}", reason, message);
    error.next = "check the image's name, and that the member may pull from its registry";
    const Time due = view.since("cannot pull for " + pod.uid()) + k_pull_patience;
    is_hopeless = view.now() >= due;
    if (!is_hopeless) {
      plan.requeue_by(due);
    }
  } else if (!reason.empty()) {
    error.cause = fmt::format("the agent's container is waiting: {} {}", reason, message);
  } else if (const auto scheduled = find_condition(pod, "PodScheduled");
             scheduled && scheduled->status == "False") {
    error.cause = "it cannot be scheduled: " + scheduled->message;
  } else {
    return;
  }
  auto& list = is_hopeless && check.gives_up_early ? plan.failures : plan.waits;
  list.insert(list.begin(), std::move(error));
}

/// Whether the Lease's holder must be a process of the new Pods, once the rollout is complete.
bool is_held_by_new_pod(const AgentCheck& check, const Agent& agent, const std::string& holder,
                        const Objects& pods) {
  // A holder's identity begins with its host name, which is its Pod's name unless the Pod shares
  // the node's network.
  for (const Object& pod : pods) {
    if (holder.starts_with(pod.name() + "_")) {
      return !pod.is_terminating();
    }
  }
  // A terminating Pod no longer counts as a replica, but may run until its grace period ends.
  const bool may_run_old_agent =
      std::any_of(pods.begin(), pods.end(), [](const Object& pod) { return pod.is_terminating(); });
  const bool is_old_holder =
      agent.elects_leader &&
      (holder == check.old_holder || holder.starts_with(agent.deployment.name() + "-"));
  return !holder.empty() && !may_run_old_agent && !is_old_holder;
}

/// Identifies the agent's processes. It changes whenever one of them is replaced or restarted.
std::string agent_processes(const Agent& agent, const std::string& holder, const Objects& pods) {
  std::string processes = holder;
  for (const Object& pod : pods) {
    if (!pod.is_terminating()) {
      const Json& status = agent_entry(pod, "status.containerStatuses", agent);
      processes += fmt::format(" {}/{}", pod.uid(), integer_at(status, "restartCount"));
    }
  }
  return processes;
}

/// What the agent has yet to do, or empty if it works.
std::string missing_proof(View& view, const AgentCheck& check, const Agent& agent,
                          const Object& lease, const Object& heartbeat, const Objects& pods) {
  const std::string& holder = lease.text("spec.holderIdentity");
  if (!is_rollout_complete(agent)) {
    return "is not available in every replica yet";
  }
  if (!is_held_by_new_pod(check, agent, holder, pods)) {
    return "has not taken over the Lease yet";
  }
  const Time steady = view.since("processes " + agent_processes(agent, holder, pods));
  const Time renewed = view.since("renewed at " + lease.text("spec.renewTime"));
  const Time reported = view.since("heartbeat at " + heartbeat.text("spec.renewTime"));
  if (renewed < steady + std::max(check.min_ready, k_renewal_in_flight)) {
    return check.min_ready > k_renewal_in_flight
               ? fmt::format("has not kept renewing the Lease for {} without a restart yet",
                             kubeio::format_duration(check.min_ready))
               : "has not renewed the Lease yet";
  }
  return reported < steady + k_renewal_in_flight ? "has not renewed the Cluster's Lease yet" : "";
}

}  // namespace

Observed<Objects> list_agent_pods(View& view, const Endpoint& member, const Agent& agent,
                                  ReadMode read_mode) {
  const Object& deployment = agent.deployment;
  // One label narrows the list enough, and the owner decides.
  const StringMap labels = kubeio::map_at(deployment.json(), "spec.selector.matchLabels");
  const std::string label =
      labels.empty() ? "" : labels.begin()->first + "=" + labels.begin()->second;
  const auto listed = view.list(
      member, {.type = kinds::k_pod, .ns = deployment.ns(), .label_selector = label}, read_mode);
  if (listed.is_unknown()) {
    return listed.unknown();
  }
  Objects pods = *listed;
  std::erase_if(pods, [&](const Object& pod) {
    const auto& owners = pod.meta().owners;
    return owners.empty() ||
           owners.front().name != deployment.name() + "-" + pod.label("pod-template-hash") ||
           kubeio::contains({"Failed", "Succeeded"}, pod.text("status.phase"));
  });
  return pods;
}

bool runs_agent_image(const Object& pod, const Agent& agent, const std::string& image) {
  // An admission webhook may have put a registry's mirror in front of a Pod's image.
  const std::string& own = text_at(agent_entry(pod, "spec.containers", agent), "image");
  return own == image || own.ends_with("/" + image);
}

std::optional<Agent> watch_agent(View& view, Plan& plan, const Endpoint& member,
                                 const ObjectRef& deployment) {
  const auto seen = view.get(member, deployment, ReadMode::watch);
  if (seen.is_unknown()) {
    plan.await(seen.unknown());
    return std::nullopt;
  }
  auto agent = seen.is_present() ? read_agent(*seen) : std::nullopt;
  if (!agent || agent->cluster != member.cluster) {
    plan.failures.push_back(
        {.cluster = member.cluster,
         .object = describe(deployment),
         .cause = "it has been deleted, or no longer runs this member's agent"});
    return std::nullopt;
  }
  return agent;
}

Error image_changed_error(const Agent& agent, const std::string& expected) {
  const auto tool = deploying_tool(agent);
  return {.cluster = agent.cluster,
          .object = describe(agent.deployment.ref(kinds::k_deployment)),
          .cause = fmt::format("its image has been changed from {} to {} by someone else{}",
                               expected, agent_image(agent),
                               tool ? fmt::format(", probably by {}", tool->name) : ""),
          .next = tool ? fmt::format("change the image in {}", tool->source)
                       : "find out what else writes this Deployment"};
}

Plan await_working_agent(View& view, const AgentCheck& check) {
  Plan plan;
  const auto agent = watch_agent(view, plan, check.member, check.deployment);
  if (!agent) {
    return plan;
  }
  if (agent_image(*agent) != check.image) {
    return Plan::failing(image_changed_error(*agent, check.image));
  }
  plan = await_agent(view, check.member, check.deployment);
  const auto pods = list_agent_pods(view, check.member, *agent, ReadMode::watch);
  const auto lease = view.get(k_control_plane, agent_lease(*agent), ReadMode::watch);
  const auto heartbeat = view.get(
      k_control_plane, {kinds::k_lease, k_cluster_namespace, agent->cluster}, ReadMode::watch);
  if (const Unknown* unknown = first_unknown(pods, lease, heartbeat)) {
    return plan.await(*unknown);
  }
  const std::string missing =
      missing_proof(view, check, *agent, lease.is_present() ? *lease : Object(),
                    heartbeat.is_present() ? *heartbeat : Object(), *pods);
  if (plan.is_settled() && !missing.empty()) {
    plan.waits.push_back({.cluster = agent->cluster,
                          .cause = fmt::format("the agent with {} {}", check.image, missing),
                          .next = agent_log_hint(agent->cluster, check.deployment)});
  }
  for (const Object& pod : *pods) {
    if (!missing.empty() && !pod.is_terminating() && runs_agent_image(pod, *agent, check.image)) {
      diagnose_pod(view, plan, check, *agent, pod);
    }
  }
  return plan;
}

}  // namespace core
