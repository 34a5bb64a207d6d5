#include "core/operations/attach/agent_update.hpp"

#include "core/membership/agent_flags.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_endpoint_flag = "--cluster-api-endpoint";
constexpr const char* k_proxy_flag = "--proxy-server-address";
constexpr const char* k_provider_flag = "--cluster-provider";
constexpr const char* k_region_flag = "--cluster-region";
constexpr const char* k_zones_flag = "--cluster-zones";

const Json& container_of(const Agent& agent) {
  return at(agent.deployment.json(), "spec.template.spec.containers")[agent.container];
}

std::vector<std::string> zones_in(const Json& container) {
  return agent_list_flag(container, k_zones_flag).value_or(std::vector<std::string>());
}

/// The value for the agent's provider, region or zones flag. An empty flag stays empty, since the
/// agent then leaves the Cluster's field alone. If both are set, the Cluster's value wins.
template <class T>
T agreed_topology(const T& of_agent, const T& of_cluster) {
  return of_agent.empty() || of_cluster.empty() ? of_agent : of_cluster;
}

bool names_controller(const Json& container, const char* name) {
  const auto controllers = agent_list_flag(container, "--controllers");
  return controllers && kubeio::contains(*controllers, name);
}

/// Turns the agent's certRotation controller on or off in its `--controllers` flag.
void set_cert_rotation(Json& container, bool rotates) {
  const auto before =
      agent_list_flag(container, "--controllers").value_or(std::vector<std::string>{"*"});
  auto controllers = before;
  std::erase(controllers, rotates ? "-certRotation" : "certRotation");
  if (rotates && !kubeio::contains(controllers, "certRotation")) {
    controllers.emplace_back("certRotation");
  }
  if (controllers != before) {
    set_agent_flag(container, "--controllers", kubeio::join(controllers, ","));
  }
}

}  // namespace

ClusterRegisterOptions updated_register_options(ClusterRegisterOptions options, const Agent& agent,
                                                const std::optional<Cluster>& cluster,
                                                const AgentChanges& changes) {
  const Json& container = container_of(agent);
  const Object cluster_object = cluster ? cluster->object : Object();
  const auto route = [&](const char* flag, const char* field) {
    return cluster_object.text(field).empty() ? agent_flag(container, flag).value_or("")
                                              : cluster_object.text(field);
  };
  const auto topology = [&](const char* flag, const char* field) {
    return agreed_topology(agent_flag(container, flag).value_or(""), cluster_object.text(field));
  };
  options.ns = changes.cluster_namespace.value_or(agent.cluster_namespace);
  options.api_endpoint = changes.api_endpoint.value_or(route(k_endpoint_flag, "spec.apiEndpoint"));
  options.proxy_url = changes.proxy_url.value_or(route(k_proxy_flag, "spec.proxyURL"));
  options.insecure = kubeio::flag_at(cluster_object.json(), "spec.insecureSkipTLSVerification");
  options.tls_server_name = cluster_object.annotation(k_tls_server_name_annotation);
  options.provider = changes.provider.value_or(topology(k_provider_flag, "spec.provider"));
  options.region = changes.region.value_or(topology(k_region_flag, "spec.region"));
  options.zones = changes.zones.value_or(
      agreed_topology(zones_in(container), kubeio::texts_at(cluster_object.json(), "spec.zones")));
  Json body = agent.deployment.json();
  apply_agent_settings(body, agent.container, changes.settings, options.is_declared);
  read_reported_secrets(at(body, "spec.template.spec.containers")[agent.container], options);
  return options;
}

void read_reported_secrets(const Json& container, ClusterRegisterOptions& options) {
  const auto reported = agent_list_flag(container, "--report-secrets");
  options.reports_credentials = !reported || kubeio::contains(*reported, "KubeCredentials");
  options.reports_impersonator = !reported || kubeio::contains(*reported, "KubeImpersonator");
}

Json updated_deployment(const Agent& agent, const ClusterRegisterOptions& options,
                        const AgentChanges& changes) {
  Json body = agent.deployment.json();
  apply_agent_settings(body, agent.container, changes.settings, options.is_declared);
  Json container = at(body, "spec.template.spec.containers")[agent.container];
  if (changes.image) {
    container["image"] = *changes.image;
  }
  if (changes.rotates_certificate) {
    set_cert_rotation(container, *changes.rotates_certificate);
  } else if (names_controller(container_of(agent), "certRotation") &&
             !names_controller(container, "-certRotation")) {
    set_cert_rotation(container, true);  // An extra argument may have replaced --controllers.
  }
  for (const auto& [flag, value] : {std::pair{k_endpoint_flag, &options.api_endpoint},
                                    {k_proxy_flag, &options.proxy_url},
                                    {k_provider_flag, &options.provider},
                                    {k_region_flag, &options.region}}) {
    if (agent_flag(container, flag).value_or("") != *value) {
      set_agent_flag(container, flag, *value);
    }
  }
  if (zones_in(container) != options.zones) {
    set_agent_flag(container, k_zones_flag, kubeio::join(options.zones, ","));
  }
  if (agent.cluster_namespace != options.ns) {
    set_agent_flag(container, "--cluster-namespace", options.ns);
  }
  body["spec"]["template"]["spec"]["containers"][agent.container] = std::move(container);
  if (changes.replicas) {
    body["spec"]["replicas"] = *changes.replicas;
  } else if (changes.starts_stopped_agent && integer_at(body, "spec.replicas", 1) == 0) {
    body["spec"]["replicas"] = 1;
  }
  return body;
}

Result<Json> customised_deployment(const Agent& agent, const AgentRequest& request) {
  return patched_agent(agent, request.changes.settings).map([&](const Agent& patched) {
    return updated_deployment(patched, request.cluster_options, request.changes);
  });
}

Result<DesiredObject> new_agent_deployment(const AgentRequest& request) {
  DesiredObject desired = agent_deployment(request.cluster_options, request.agent);
  return customised_deployment(read_agent(desired.body).value(), request).map([&](Json body) {
    desired.body = Object(std::move(body));
    return desired;
  });
}

}  // namespace core
