#include "core/operations/attach/agent_access.hpp"

#include "core/engine/plan/steps.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/preflight.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace core {

std::vector<DesiredObject> agent_role_and_namespaces(const ClusterRegisterOptions& options) {
  std::vector<DesiredObject> desired_objects = {
      agent_role(options.name),
      credentials_namespace(options),
      {k_control_plane, kinds::k_namespace, system_object("", execution_namespace(options.name)),
       "the execution namespace, for the member's Works"}};
  for (const char* ns : {k_system_namespace, k_cluster_namespace}) {
    if (ns != options.ns) {
      desired_objects.push_back({k_control_plane, kinds::k_namespace, system_object("", ns),
                                 "the namespace for the agent's Lease"});
    }
  }
  return desired_objects;
}

std::optional<std::string> check_agent_access(View& view, Plan& plan,
                                              const ClusterRegisterOptions& options,
                                              const std::vector<kubeio::Access>& further) {
  auto desired_objects = agent_role_and_namespaces(options);
  const auto grants = agent_grants(options.name, options.ns);
  desired_objects.insert(desired_objects.end(), grants.begin(), grants.end());
  return check_endpoint(view, plan, k_control_plane, desired_objects, further);
}

Plan ensure_agent_grants(View& view, const ClusterRegisterOptions& options, const Object& role,
                         const Attachment& attachment) {
  std::vector<DesiredObject> grants;
  for (const DesiredObject& desired : agent_grants(options.name, options.ns)) {
    grants.push_back(owned_by_role(desired, role));
  }
  return ensure_objects(view, grants, attachment);
}

void check_agent_name(Plan& plan, const std::string& name) {
  const bool is_generator = k_agent_user_prefix + name == k_generator_user;
  if (is_generator || name.ends_with(CredentialRefs("", "").stored_impersonator.name)) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = name,
         .cause = is_generator
                      ? "an agent of this name would be Karmada's RBAC generator, which may do "
                        "anything on the control plane"
                      : "an agent of this name could read another member's impersonator token",
         .next = "choose another name"});
  }
}

Plan delete_csrs_if(View& view, const std::string& name,
                    const std::function<bool(const Object&)>& is_obsolete) {
  const auto requests = view.list(
      k_control_plane, {.type = kinds::k_csr, .label_selector = std::string(k_deployed_by_label)},
      ReadMode::once);
  if (requests.is_unknown()) {
    return Plan::awaiting(requests.unknown());
  }
  Plan plan;
  for (const Object& request : *requests) {
    if (is_obsolete(request) && is_csr_for_cluster(request, name)) {
      plan.steps.push_back(steps::optional(steps::remove(k_control_plane, kinds::k_csr, request,
                                                         "the request is no longer needed")));
    }
  }
  return plan;
}

DesiredObject agent_secret_for(const ClusterRegisterOptions& options, const AgentSpec& agent,
                               const Connection& connection) {
  return agent_secret(options.member, agent,
                      kubeio::write_kubeconfig({.name = agent_context(options.name),
                                                .cluster_name = "karmada-apiserver",
                                                .connection = connection},
                                               options.name));
}

}  // namespace core
