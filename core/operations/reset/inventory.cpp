#include "core/operations/reset/inventory.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace core {
namespace {

/// The control plane that the object's attachments annotation lists for this cluster name, or
/// empty.
std::string recorded_control_plane(const Object& object, const std::string& cluster) {
  for (const Attachment& attachment : recorded_attachments(object)) {
    if (attachment.cluster == cluster) {
      return attachment.control_plane;
    }
  }
  return "";
}

std::string host_and_port(const std::string& url) {
  const auto scheme = url.find("://");
  const std::string rest = scheme == std::string::npos ? url : url.substr(scheme + 3);
  return rest.substr(0, rest.find_first_of("/,"));
}

Required<InstalledAgent> identify_agent(View& view, const Endpoint& member, const Agent& agent) {
  const auto secret = agent.kubeconfig_secret.empty()
                          ? Absent()
                          : view.get(member, agent.secret_ref(), ReadMode::once);
  if (secret.is_unknown()) {
    return secret.unknown();
  }
  const Object& deployment = agent.deployment;
  const std::string server = agent.connection_in(secret).value_or(Connection()).server;
  const std::string address =
      server.empty() ? deployment.name() + "." + deployment.ns() : host_and_port(server);
  std::string recorded = recorded_control_plane(deployment, agent.cluster);
  if (recorded.empty() && secret.is_present()) {
    recorded = recorded_control_plane(*secret, agent.cluster);
  }
  const std::string& control_plane = recorded.empty() ? address : recorded;
  // An interrupted reset may have written the address into the annotation of the agent, but not yet
  // of its ServiceAccounts. So an address there does not count as recorded.
  return InstalledAgent{agent, {agent.cluster, control_plane, control_plane != address}, server};
}

/// Reconstructs an agent from the kubeconfig Secret that `register` created for it. The name of the
/// kubeconfig's context contains the cluster's name.
std::optional<Agent> former_agent(const Object& secret) {
  const auto stored = kubeio::parse_stored_kubeconfig(secret.secret_data(k_agent_kubeconfig));
  const std::string suffix = agent_context("");
  if (!stored || !stored->name.ends_with(suffix)) {
    return std::nullopt;
  }
  return Agent{.deployment =
                   Object(Json{{"metadata", {{"namespace", secret.ns()}, {"name", k_agent_name}}}}),
               .cluster = stored->name.substr(0, stored->name.size() - suffix.size()),
               .cluster_namespace = k_cluster_namespace,
               .account = k_agent_account,
               .kubeconfig_secret = secret.name(),
               .kubeconfig_key = k_agent_kubeconfig};
}

std::vector<Agent> agents_among(const Objects& deployments, const Objects& kubeconfigs) {
  std::vector<Agent> agents = read_agents(deployments);
  std::erase_if(agents, [](const Agent& agent) { return agent.deployment.is_terminating(); });
  for (const Object& secret : kubeconfigs) {
    const auto mounts = [&](const Agent& agent) {
      return agent.secret_ref() == secret.ref(kinds::k_secret);
    };
    const auto former = former_agent(secret);
    if (former && !secret.is_terminating() && std::none_of(agents.begin(), agents.end(), mounts)) {
      agents.push_back(*former);
    }
  }
  return agents;
}

void add_attachment(std::vector<FoundAttachment>& all, FoundAttachment found) {
  const auto is_same = [&](const FoundAttachment& other) { return other.is_same(found); };
  if (std::none_of(all.begin(), all.end(), is_same)) {
    all.push_back(std::move(found));
  }
}

/// Whether the ServiceAccount and RBAC objects for this cluster name serve a control plane that has
/// no agent and is not named in their annotation, as after `karmadactl join`.
bool has_unrecorded_join(const Inventory& inventory, const std::string& cluster) {
  const auto is_unrecorded_agent = [&](const InstalledAgent& agent) {
    return agent.cluster == cluster && !agent.attachment.is_recorded;
  };
  if (std::any_of(inventory.agents.begin(), inventory.agents.end(), is_unrecorded_agent)) {
    return false;  // An agent creates the same objects, so they are no sign of a join.
  }
  bool has_account = false;
  bool has_record = false;
  const bool is_recorded = std::any_of(
      inventory.attachments.begin(), inventory.attachments.end(),
      [&](const FoundAttachment& found) { return found.is_recorded && found.cluster == cluster; });
  for (const TypedObject& item : inventory.objects) {
    if (is_named_after(item, cluster)) {
      if (lists_unrecorded(item.object)) {
        return true;
      }
      has_account = true;
      // An invited karmada-agent creates these objects itself, and does not annotate them.
      const auto managers = item.object.managers();
      const bool is_agents =
          kubeio::contains(managers, k_agent_name) || kubeio::contains(managers, "agent");
      has_record =
          has_record || !recorded_attachments(item.object).empty() || (is_recorded && is_agents);
    }
  }
  return has_account && !has_record;
}

/// The cluster name within the name of this ClusterRole, ClusterRoleBinding or ServiceAccount, or
/// empty if the name does not follow Karmada's pattern.
std::string cluster_named_by(const TypedObject& item) {
  const CredentialRefs unnamed("", "");
  const std::string& name = item.object.name();
  const bool is_role = item.type == unnamed.role.type || item.type == unnamed.binding.type;
  const bool is_account = item.type == unnamed.account.type &&
                          creator_of(item.object) != Creator::other && name != k_impersonator &&
                          name != k_agent_account && name.find('.') == std::string::npos;
  const std::string& prefix = is_role ? unnamed.role.name : unnamed.account.name;
  return (is_role || is_account) && name.starts_with(prefix) ? name.substr(prefix.size()) : "";
}

void find_attachments(Inventory& inventory) {
  for (const TypedObject& item : inventory.objects) {
    for (const Attachment& recorded : recorded_attachments(item.object)) {
      add_attachment(inventory.attachments, {recorded.cluster, recorded.control_plane, true});
    }
  }
  for (const InstalledAgent& agent : inventory.agents) {
    add_attachment(inventory.attachments, agent.attachment);
  }
  for (const TypedObject& item : inventory.objects) {
    const std::string cluster = cluster_named_by(item);
    if (!cluster.empty() && has_unrecorded_join(inventory, cluster)) {
      add_attachment(inventory.attachments, {cluster, k_unrecorded});
    }
  }
}

}  // namespace

bool is_named_after(const TypedObject& item, const std::string& cluster) {
  const CredentialRefs refs(cluster, item.object.ns());
  const ObjectRef ref = item.object.ref(item.type);
  if (ref == refs.role || ref == refs.binding) {
    return true;
  }
  // `karmada-NAME` is a common name, so the name alone does not count for an object that someone
  // else created. `parts_of` finds such a ServiceAccount through its ClusterRoleBinding.
  return (ref == refs.account || ref == refs.token) && creator_of(item.object) != Creator::other;
}

Required<Inventory> read_inventory(View& view, const Endpoint& member) {
  std::optional<Unknown> unknown_read;
  const auto list = [&](const Query& query) {
    const auto objects = view.list(member, query, ReadMode::once);
    if (objects.is_unknown()) {
      unknown_read = objects.unknown();
      return Objects();
    }
    return *objects;
  };
  Inventory inventory{.deployments = list({kinds::k_deployment})};
  for (const ResourceType& type : {kinds::k_cluster_role_binding, kinds::k_cluster_role,
                                   kinds::k_service_account, kinds::k_secret, kinds::k_namespace}) {
    for (const Object& object :
         list({.type = type, .metadata_only = type != kinds::k_cluster_role_binding})) {
      if (!object.is_terminating()) {
        inventory.objects.push_back({type, object});
      }
    }
  }
  // An invitation's manifests may include a Job.
  for (const Object& job :
       list({.type = kinds::k_job, .label_selector = k_deployed_by_label, .metadata_only = true})) {
    if (!job.is_terminating()) {
      inventory.objects.push_back({kinds::k_job, job});
    }
  }
  const Objects kubeconfigs =
      list({.type = kinds::k_secret,
            .field_selector = std::string("metadata.name=") + k_agent_kubeconfig});
  for (const Agent& agent : agents_among(inventory.deployments, kubeconfigs)) {
    if (const auto installed = identify_agent(view, member, agent); installed.is_unknown()) {
      unknown_read = installed.unknown();
    } else {
      inventory.agents.push_back(*installed);
    }
  }
  const auto id = cluster_id(view, member);
  if (id.is_unknown()) {
    return id.unknown();
  }
  if (unknown_read) {
    return *unknown_read;
  }
  inventory.member_id = *id;
  find_attachments(inventory);
  return inventory;
}

}  // namespace core
