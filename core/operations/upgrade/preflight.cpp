#include "core/operations/upgrade/preflight.hpp"

#include <fmt/core.h>

#include "core/controllers/cluster/taint.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/preflight.hpp"
#include "core/membership/reach_member.hpp"
#include "core/operations/rotate/agent_restart.hpp"
#include "core/operations/upgrade/find_agent.hpp"
#include "core/operations/upgrade/record.hpp"
#include "core/operations/upgrade/verify.hpp"

namespace core {
namespace {

constexpr Duration k_upgrade_preflight_timeout = 1min;
constexpr Duration k_upgrade_route_timeout = 10s;

Note upgrade_warning(const MemberUpgrade& member, std::string reason, Hint next = {}) {
  return {Note::Kind::warning, member.name, "", std::move(reason), std::move(next)};
}

Plan skip_member(MemberUpgrade& member, const std::string& cause) {
  member.result = UpgradeResult::skipped;
  return {.notes = {upgrade_warning(member, "skipped: " + cause)}};
}

/// Handles a push member, and a member that is being detached.
Plan leave_out(MemberUpgrade& member, const Cluster& cluster) {
  const bool is_push = cluster.mode == SyncMode::push;
  const char* cause = is_push ? "it is a push member, which has no agent" : "it is being detached";
  if (member.is_named) {
    return Plan::failing({.kind = ErrorKind::refused,
                          .cluster = member.name,
                          .cause = cause,
                          .next = "leave out its name"});
  }
  const Plan skipped = skip_member(member, cause);
  return is_push ? Plan() : skipped;
}

Plan handle_unreachable(const UpgradeRequest& request, MemberUpgrade& member, Error error) {
  if (member.kubeconfig && error.reason == k_wrong_cluster) {
    error.next = "check --cluster-kubeconfig and --cluster-context";
    return Plan::failing(error);
  }
  const std::string cause = fmt::format(
      "it cannot be reached {}: {}",
      member.kubeconfig ? "with its kubeconfig" : "without its kubeconfig", error.cause);
  if (request.skips_unreachable) {
    return skip_member(member, cause);
  }
  return Plan::failing(
      {.kind = ErrorKind::refused,
       .cluster = member.name,
       .cause = cause,
       .next = "add --skip-unreachable to leave it out, or run: " +
               hints::with_other_kubeconfig("upgrade", member.name,
                                            {"--karmada-agent-image", request.image})});
}

/// Checks that this command may make its writes, and can see whether the new agent works.
void check_upgrade_access(View& view, Plan& plan, const MemberUpgrade& member, const Agent& agent) {
  check_permissions(view, plan, member.endpoint,
                    {{"patch", agent.deployment.ref(kinds::k_deployment)}});
  check_permissions(view, plan, k_control_plane, {{"patch", {kinds::k_cluster, "", member.name}}});
  const auto pods = list_agent_pods(view, member.endpoint, agent, ReadMode::once);
  const auto lease = view.get(k_control_plane, agent_lease(agent), ReadMode::once);
  const auto heartbeat =
      view.get(k_control_plane, {kinds::k_lease, k_cluster_namespace, member.name}, ReadMode::once);
  if (const Unknown* unknown = first_unknown(pods, lease, heartbeat)) {
    plan.require(*unknown);
  }
}

/// Decides whether the member needs an upgrade, and says what is unusual about it.
Plan assess_member(const UpgradeRequest& request, MemberUpgrade& member, const Agent& agent) {
  Plan plan;
  const bool is_stopped = is_agent_stopped(agent);
  const bool has_image = agent_image(agent) == member.image;
  if (member.image != request.image) {
    plan.notes.push_back(admitted_image_note(member));
  }
  if (has_image && !member.has_record && (is_stopped || is_rollout_complete(agent))) {
    member.result = UpgradeResult::unchanged;
    if (!member.is_ready) {
      plan.notes.push_back(upgrade_warning(member, "it has the image already, and is not Ready",
                                           hints::musterctl({"doctor", member.name})));
    }
    return plan;
  }
  const ObjectRef ref = agent.deployment.ref(kinds::k_deployment);
  if (!is_stopped && kubeio::flag_at(agent.deployment.json(), "spec.paused")) {
    return Plan::failing({.kind = ErrorKind::refused,
                          .cluster = member.name,
                          .object = describe(ref),
                          .cause = "its rollout is paused, so no Pod would get the new image",
                          .next = hints::kubectl(member.name, "rollout resume", ref)});
  }
  if (const auto tool = deploying_tool(agent); tool && !has_image) {
    plan.notes.push_back(
        upgrade_warning(member,
                        fmt::format("{} manages its agent, and will put the old image back {}",
                                    tool->name, tool->reverts),
                        fmt::format("change the image in {} too", tool->source)));
  }
  if (is_stopped) {
    plan.notes.push_back(upgrade_warning(
        member, "its agent is scaled to 0 and stays so, so the new image is not verified"));
  } else if (!member.is_ready && !has_image) {
    plan.notes.push_back(
        upgrade_warning(member, "it is not Ready, so it comes after the members that are Ready"));
  }
  return plan;
}

/// Finds out whether the member admits the image, and in which form: a webhook may add a digest.
Plan rehearse_upgrade(View& view, const UpgradeRequest& request, MemberUpgrade& member) {
  Plan plan;
  const ObjectRef ref = member.agent.value().deployment.ref(kinds::k_deployment);
  const auto admitted = admitted_image(view, member.endpoint, ref);
  const auto agent = watch_agent(view, plan, member.endpoint, ref);
  if (!agent) {
    return plan;
  }
  member.agent = agent;
  // The cluster proxy answers any request that asks for a dry run with 400.
  if (agent_image(*agent) != request.image && member.endpoint.identity != "proxy") {
    if (!admitted) {
      return Plan::of(
          steps::server_dry_run(set_agent_image(member.endpoint, *agent, request.image)));
    }
    member.image = *admitted;
  }
  return assess_member(request, member, *agent);
}

Plan check_upgrade(View& view, const UpgradeRequest& request, MemberUpgrade& member) {
  Plan plan;
  member.result = UpgradeResult::not_started;
  const auto cluster = named_cluster(view, plan, member.name);
  if (!cluster) {
    return plan;
  }
  if (cluster->mode == SyncMode::push || cluster->object.is_terminating()) {
    return leave_out(member, *cluster);
  }
  CredentialSources sources{.control_plane = request.control_plane,
                            .timeout = k_upgrade_route_timeout};
  if (member.kubeconfig) {
    if (!*member.kubeconfig) {
      return handle_unreachable(request, member, member.kubeconfig->error());
    }
    sources.member = **member.kubeconfig;
  }
  const auto endpoint = reach_member(view, *cluster, sources);
  if (endpoint.is_unknown()) {
    return endpoint.is_pending() ? Plan::awaiting(endpoint.unknown())
                                 : handle_unreachable(request, member, endpoint.unknown().error);
  }
  const auto agent = find_agent(view, plan, *cluster, *endpoint, request.control_plane);
  if (!agent) {
    return plan;
  }
  const auto record = read_upgrade_record(cluster->object, *agent);
  member.endpoint = *endpoint;
  member.agent = agent;
  member.image = request.image;
  member.previous_image = record ? record->previous : agent_image(*agent);
  member.is_ready = cluster->is_ready();
  member.has_record = !cluster->object.annotation(k_upgrade_annotation).empty();
  check_upgrade_access(view, plan, member, *agent);
  plan.next_phases = {
      {.title = "Trying the image on " + member.name + " in a server-side dry run",
       .reconcile = [&](View& next) { return rehearse_upgrade(next, request, member); },
       .limit = k_upgrade_preflight_timeout}};
  return plan;
}

}  // namespace

Job upgrade_preflight_job(const UpgradeRequest& request, MemberUpgrade& member) {
  return {member.name,
          {{.title = "Finding the agent of " + member.name,
            .reconcile = [&](View& view) { return check_upgrade(view, request, member); },
            .limit = k_upgrade_preflight_timeout}}};
}

std::optional<std::string> admitted_image(View& view, const Endpoint& member,
                                          const ObjectRef& deployment) {
  const auto answer = view.last_write_result(member, deployment);
  const auto agent =
      answer && answer->result ? read_agent(answer->result->value_or(Object())) : std::nullopt;
  return agent ? std::optional(agent_image(*agent)) : std::nullopt;
}

Note admitted_image_note(const MemberUpgrade& member) {
  return upgrade_warning(member, "its admission control changes the image to " + member.image);
}

Step set_agent_image(const Endpoint& member, const Agent& agent, const std::string& image) {
  // A merge patch replaces the whole list. The step's precondition keeps the other fields current.
  Json containers = at(agent.deployment.json(), "spec.template.spec.containers");
  containers[agent.container]["image"] = image;
  Json patch;
  patch["spec"]["template"]["spec"]["containers"] = std::move(containers);
  return steps::patch(member, kinds::k_deployment, agent.deployment, patch,
                      fmt::format("changes the image from {} to {}", agent_image(agent), image));
}

}  // namespace core
