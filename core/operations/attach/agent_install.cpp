#include "core/operations/attach/agent_install.hpp"

#include <fmt/core.h>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/attach/agent_access.hpp"
#include "core/operations/attach/join.hpp"

namespace core {
namespace {

std::optional<Connection> connection_in_secret(const Observed<Object>& secret) {
  return Agent{.kubeconfig_key = k_agent_kubeconfig}.connection_in(secret);
}

bool is_rolled_out(const Object& deployment) {
  const Json& status = at(deployment.json(), "status");
  return integer_at(status, "observedGeneration") >= deployment.meta().generation &&
         integer_at(status, "updatedReplicas") >= integer_at(status, "replicas") &&
         integer_at(status, "availableReplicas") != 0;
}

/// The reason and message of the Deployment's `ReplicaFailure` condition, or empty if there is
/// none.
std::string replica_failure(const Object& deployment) {
  const auto condition = find_condition(deployment, "ReplicaFailure");
  return condition && condition->status == "True" ? condition->reason + ": " + condition->message
                                                  : "";
}

/// The error to give if this Deployment conflicts with the agent that is to be deployed.
std::optional<Error> conflict_with(const RegisterRequest& request, const Object& deployment,
                                   const std::optional<Attachment>& attachment,
                                   bool is_for_other_control_plane) {
  const auto& name = request.cluster_options.name;
  const auto agent = read_agent(deployment);
  const ObjectRef ref = deployment.ref(kinds::k_deployment);
  const bool has_agent_name = ref == request.agent.deployment_ref();
  const bool same_name = agent && agent->cluster == name;
  const bool is_ours = attachment && serves(deployment, *attachment);
  const bool is_listed = !deployment.annotation(k_attachments_annotation).empty();
  const bool elsewhere = is_listed ? attachment && !is_ours : is_for_other_control_plane;
  Error error{.kind = ErrorKind::refused, .cluster = name, .object = describe(ref)};
  if (has_agent_name && (!same_name || elsewhere)) {
    error.cause =
        !agent ? "it is not a Karmada agent, but has the name that the agent's Deployment needs"
        : same_name
            ? "it is the agent for another control plane"
            : fmt::format("this cluster already has an agent in that namespace, registered as {}",
                          agent->cluster);
    error.next =
        "unregister that agent first, or choose another --namespace: an agent for a second control "
        "plane needs its own";
    if (agent) {
      error.next += "; if its control plane is lost: " + hints::reset_as(name, agent->cluster);
    }
  } else if (has_agent_name && creator_of(deployment) == Creator::other) {
    error.cause = "it is an agent for this cluster name, and another tool deployed it";
    error.next = "manage it with the tool that deployed it, or remove it first";
  } else if (!has_agent_name && same_name && (is_ours || !is_listed)) {
    error.cause =
        "it is already an agent for this cluster name, under another namespace or Deployment name";
    error.next = fmt::format("use --namespace {}, or first run: ", deployment.ns()) +
                 hints::detach(name, SyncMode::pull, {"--keep-workloads"});
  } else {
    return std::nullopt;
  }
  return error;
}

std::string pod_selector(const Observed<Object>& deployment) {
  const StringMap labels = deployment.is_present()
                               ? kubeio::map_at(deployment->json(), "spec.selector.matchLabels")
                               : StringMap();
  return labels.empty() ? std::string("app=") + k_agent_name
                        : labels.begin()->first + "=" + labels.begin()->second;
}

}  // namespace

void check_agents(View& view, Plan& plan, const RegisterRequest& request,
                  const std::optional<Connection>& control_plane,
                  const std::optional<Attachment>& attachment) {
  const Endpoint& member = request.cluster_options.member;
  const auto deployments = view.list(member, {kinds::k_deployment}, ReadMode::once);
  const auto secret = view.get(member, request.agent.secret_ref(), ReadMode::once);
  if (deployments.is_unknown()) {
    return;  // `check_endpoint` reports this failure.
  }
  const auto stored = connection_in_secret(secret);
  const bool trusts_other_ca = control_plane && stored && !trust_same_ca(*control_plane, *stored);
  for (const Object& deployment : *deployments) {
    if (const auto error = conflict_with(request, deployment, attachment, trusts_other_ca)) {
      plan.failures.push_back(*error);
    }
  }
  if (secret.is_present() && creator_of(*secret) == Creator::other) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = member.cluster,
         .object = describe(request.agent.secret_ref()),
         .cause = "someone else created it, and the agent's kubeconfig Secret needs its name",
         .next = "choose another --namespace"});
  }
}

std::optional<Connection> usable_credentials(const Observed<Object>& secret,
                                             const std::string& cluster,
                                             const Connection& control_plane, Time now) {
  auto stored = connection_in_secret(secret);
  if (!stored || stored->server != control_plane.server || !trust_same_ca(control_plane, *stored)) {
    return std::nullopt;
  }
  const auto chain = kubeio::parse_certificates(stored->client_certificate);
  const bool is_usable = chain &&
                         chain->front().subject.common_name == k_agent_user_prefix + cluster &&
                         chain->front().not_after > now + 5min;
  return is_usable ? stored : std::nullopt;
}

Plan store_agent_credentials(View& view, const RegisterRequest& request,
                             const Attachment& attachment, const Connection& connection) {
  const DesiredObject desired =
      agent_secret_for(request.cluster_options, request.agent, connection);
  Plan plan = ensure_objects(view, {desired}, attachment);
  const auto seen = view.get(desired.endpoint, desired.ref(), ReadMode::once);
  if (plan.is_settled() &&
      seen->secret_data(k_agent_kubeconfig) != desired.body.secret_data(k_agent_kubeconfig)) {
    plan.steps.push_back(steps::patch(desired.endpoint, desired.type, *seen,
                                      {{"data", at(desired.body.json(), "data")}},
                                      "the agent's certificate is new"));
  }
  return plan;
}

Plan deploy_agent(View& view, const RegisterRequest& request, const Attachment& attachment,
                  const std::string& restart) {
  const DesiredObject desired = agent_deployment(request.cluster_options, request.agent);
  const auto seen = view.get(desired.endpoint, desired.ref(), ReadMode::once);
  if (!seen.is_present() || seen->is_terminating()) {
    const auto created = new_agent_deployment(request);
    return created ? ensure_objects(view, {*created}, attachment) : Plan::failing(created.error());
  }
  const auto agent = read_agent(*seen);
  if (!agent) {
    return Plan::failing(
        {.cluster = desired.endpoint.cluster,
         .object = describe(desired.ref()),
         .cause = "it was changed while this command ran, and no longer runs an agent",
         .next = "run the same command again"});
  }
  auto customised = customised_deployment(*agent, request);
  if (!customised) {
    return Plan::failing(customised.error());
  }
  Json& body = *customised;
  if (replica_failure(*seen).find("violates PodSecurity") != std::string::npos) {
    restrict_agent_pod(body, read_agent(Object(body)).value().container);
  }
  if (!restart.empty()) {
    body["spec"]["template"]["metadata"]["annotations"][k_restart_annotation] = restart;
  }
  if (body == seen->json()) {
    return {};
  }
  return Plan::of(steps::update(
      desired.endpoint, desired.type, *seen, body,
      restart.empty() ? "it differs from the requested settings" : "the agent has to restart"));
}

Plan restart_agent(View& view, const Endpoint& member, const ObjectRef& deployment,
                   const std::string& restart) {
  const auto seen = view.get(member, deployment, ReadMode::watch);
  if (!seen.is_present()) {
    return seen.is_unknown() ? Plan::awaiting(seen.unknown()) : Plan();
  }
  if (kubeio::map_at(seen->json(), "spec.template.metadata.annotations")[k_restart_annotation] ==
      restart) {
    return {};
  }
  Json changes;
  changes["spec"]["template"]["metadata"]["annotations"][k_restart_annotation] = restart;
  return Plan::of(
      steps::patch(member, deployment.type, *seen, changes, "the agent has to restart"));
}

Hint agent_log_hint(const std::string& member, const ObjectRef& deployment) {
  return "read the agent's log: " +
         hints::kubectl(member, {"logs", "-n", deployment.ns, "deployment/" + deployment.name});
}

Plan await_agent(View& view, const Endpoint& member, const ObjectRef& ref) {
  const std::string& name = member.cluster;
  const auto deployment = view.get(member, ref, ReadMode::watch);
  Plan plan = await_ready(view, name, agent_log_hint(name, ref));
  if (deployment.is_unknown()) {
    return plan.await(deployment.unknown());
  }
  // The Ready condition alone is not enough: it may have been set by an agent that has stopped
  // since, or that a new Pod is about to replace.
  if (deployment.is_present() && is_rolled_out(*deployment)) {
    return plan;
  }
  if (const auto failure = deployment.is_present() ? replica_failure(*deployment) : "";
      !failure.empty()) {
    // Report only this cause. The other waits follow from it, and there is no Pod whose log they
    // could point to.
    plan.waits = {{.cluster = name,
                   .object = describe(ref),
                   .cause = "the agent's Pod cannot be created: ReplicaFailure, " + failure,
                   .next = "change the namespace's quota or admission policies to allow the Pod, "
                           "and run the same command again"}};
    return plan;
  }
  plan.waits.insert(plan.waits.begin(),
                    {.cluster = name,
                     .object = describe(ref),
                     .cause = "the agent is not running yet",
                     .next = hints::kubectl(name, {"describe", "pods", "-n", ref.ns, "-l",
                                                   pod_selector(deployment)})});
  return plan;
}

}  // namespace core
