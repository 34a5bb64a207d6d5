#include "core/operations/reset/parts.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "core/api/kinds.hpp"
#include "core/membership/credentials.hpp"

namespace core {
namespace {

/// An attachment or object that stays on the member, and uses an object of the attachment that is
/// being reset.
struct OtherUser {
  std::string description;
  /// If set, this user is listed in the attachments annotation of each of its objects that has one,
  /// so the annotation already protects those objects.
  bool is_recorded = false;
};

using OtherUsers = std::vector<OtherUser>;

std::vector<ObjectRef> accounts_bound_by(const Object& binding) {
  std::vector<ObjectRef> accounts;
  for (const Json* subject : items_at(binding.json(), "subjects")) {
    const bool is_account = text_at(*subject, "kind") == kinds::k_service_account.kind;
    accounts.push_back(
        {is_account ? kinds::k_service_account : ResourceType{.kind = text_at(*subject, "kind")},
         text_at(*subject, "namespace"), text_at(*subject, "name")});
  }
  return accounts;
}

bool is_used_by(const ObjectRef& ref, const Object& deployment) {
  const Json& pod = at(deployment.json(), "spec.template.spec");
  const auto volumes = items_at(pod, "volumes");
  const auto mounts = [&](const Json* volume) {
    return text_at(*volume, "secret.secretName") == ref.name;
  };
  return deployment.ns() == ref.ns &&
         (ref.type == kinds::k_secret ? std::any_of(volumes.begin(), volumes.end(), mounts)
                                      : text_at(pod, "serviceAccountName") == ref.name);
}

class PartFinder {
 public:
  PartFinder(const Inventory& inventory, const FoundAttachment& chosen)
      : m_inventory(inventory), m_chosen(chosen) {}

  std::vector<AttachmentPart> find() && {
    for (const InstalledAgent& agent : m_inventory.agents) {
      if (is_chosen(agent)) {
        add_agent(agent);
      }
    }
    add_accounts();
    for (const TypedObject& item : m_inventory.objects) {
      if (serves(item.object, {m_chosen.control_plane, m_chosen.cluster})) {
        add(item.object.ref(item.type), users_of_marked(item.object.ref(item.type)));
      }
    }
    for (const ResourceType& type : {kinds::k_cluster_role_binding, kinds::k_cluster_role}) {
      const TypedObject* item = lookup({type, "", k_impersonator});
      if (item != nullptr && item->object.label(k_system_label) == "true") {
        keep_or_remove(*item, other_attachments([](const FoundAttachment&) { return true; }));
      }
    }
    return std::move(m_parts);
  }

 private:
  [[nodiscard]] bool is_chosen(const InstalledAgent& agent) const {
    return agent.attachment.is_same(m_chosen) && agent.deployment.label(k_managed_label).empty();
  }

  [[nodiscard]] const TypedObject* lookup(const ObjectRef& ref) const {
    const auto& all = m_inventory.objects;
    const auto found = std::find_if(all.begin(), all.end(), [&](const TypedObject& item) {
      return item.object.name() == ref.name && item.object.ref(item.type) == ref;
    });
    return found == all.end() ? nullptr : &*found;
  }

  [[nodiscard]] OtherUsers other_attachments(
      const std::function<bool(const FoundAttachment&)>& uses) const {
    OtherUsers users;
    for (const FoundAttachment& other : m_inventory.attachments) {
      if (!other.is_same(m_chosen) && uses(other)) {
        users.push_back(
            {"the attachment " + other.control_plane + "/" + other.cluster, other.is_recorded});
      }
    }
    return users;
  }

  /// The Deployments that stay and use this ServiceAccount or Secret.
  [[nodiscard]] OtherUsers deployments_using(const ObjectRef& ref) const {
    OtherUsers users;
    const auto& agents = m_inventory.agents;
    for (const Object& deployment : m_inventory.deployments) {
      const auto goes = [&](const InstalledAgent& agent) {
        return is_chosen(agent) && agent.deployment.uid() == deployment.uid();
      };
      if (is_used_by(ref, deployment) && !deployment.is_terminating() &&
          std::none_of(agents.begin(), agents.end(), goes)) {
        users.push_back({describe(deployment.ref(kinds::k_deployment))});
      }
    }
    return users;
  }

  [[nodiscard]] OtherUsers impersonators_users(const std::string& ns) const {
    return other_attachments([&](const FoundAttachment& other) {
      const auto keeps_accounts_here = [&](const InstalledAgent& agent) {
        return agent.cluster == other.cluster && agent.cluster_namespace == ns;
      };
      return lookup(CredentialRefs(other.cluster, ns).account) != nullptr ||
             std::any_of(m_inventory.agents.begin(), m_inventory.agents.end(), keeps_accounts_here);
    });
  }

  [[nodiscard]] OtherUsers users_of_marked(const ObjectRef& ref) const {
    if (ref.name == k_impersonator) {
      return ref.ns.empty() ? other_attachments([](const FoundAttachment&) { return true; })
                            : impersonators_users(ref.ns);
    }
    if (ref.name == k_agent_name && ref.ns.empty()) {
      return staying_agents();
    }
    return ref.ns.empty() ? OtherUsers() : deployments_using(ref);
  }

  [[nodiscard]] OtherUsers staying_agents() const {
    OtherUsers users;
    for (const InstalledAgent& agent : m_inventory.agents) {
      if (!is_chosen(agent) && !agent.deployment.uid().empty()) {
        users.push_back(
            {describe(agent.deployment.ref(kinds::k_deployment)), agent.attachment.is_recorded});
      }
    }
    return users;
  }

  /// Adds the object once. It is marked as in use if it has a user that its attachments annotation
  /// does not account for.
  void keep_or_remove(const TypedObject& item, const OtherUsers& users) {
    if (!m_seen.insert(describe(item.object.ref(item.type))).second) {
      return;
    }
    const bool has_list = !recorded_attachments(item.object).empty();
    const auto user = std::find_if(users.begin(), users.end(), [&](const OtherUser& other) {
      return !other.is_recorded || !has_list;
    });
    m_parts.push_back({item, user == users.end() ? "" : user->description + " uses it too"});
  }

  void add(const ObjectRef& ref, const OtherUsers& users) {
    const TypedObject* item = lookup(ref);
    if (item != nullptr && item->object.label(k_managed_label).empty() &&
        (ref.type != kinds::k_namespace || creator_of(item->object) != Creator::other)) {
      keep_or_remove(*item, users);
    }
  }

  /// Adds a ClusterRoleBinding of the agent's ServiceAccount. It adds the ClusterRole too if that
  /// has the same name and is not one of Kubernetes' default roles.
  void add_agent_grant(const Object& binding, const ObjectRef& account) {
    OtherUsers users = deployments_using(account);
    const bool has_list = !recorded_attachments(binding).empty();
    for (const ObjectRef& subject : accounts_bound_by(binding)) {
      if (subject != account && (!has_list || !deployments_using(subject).empty())) {
        users.push_back({describe(subject), has_list});
      }
    }
    if (binding.name() == k_agent_name) {
      const OtherUsers agents = staying_agents();
      users.insert(users.end(), agents.begin(), agents.end());
    }
    add(binding.ref(kinds::k_cluster_role_binding), users);
    const TypedObject* role = lookup({kinds::k_cluster_role, "", binding.text("roleRef.name")});
    if (role == nullptr || role->object.name() != binding.name() ||
        !role->object.label("kubernetes.io/bootstrapping").empty()) {
      return;
    }
    for (const TypedObject& other : m_inventory.objects) {
      if (other.object.text("roleRef.name") == binding.name() &&
          other.object.uid() != binding.uid()) {
        users.push_back({describe(other.object.ref(other.type))});
      }
    }
    add(role->object.ref(role->type), users);
  }

  void add_agent(const InstalledAgent& agent) {
    const std::string& ns = agent.deployment.ns();
    if (!agent.deployment.uid().empty()) {
      keep_or_remove({kinds::k_deployment, agent.deployment}, {});
    }
    const ObjectRef secret = agent.secret_ref();
    add(secret, deployments_using(secret));
    if (!agent.account.empty() && agent.account != "default") {
      const ObjectRef account{kinds::k_service_account, ns, agent.account};
      add(account, deployments_using(account));
      for (const TypedObject& item : m_inventory.objects) {
        const auto subjects = accounts_bound_by(item.object);
        if (std::find(subjects.begin(), subjects.end(), account) != subjects.end()) {
          add_agent_grant(item.object, account);
        }
      }
    }
    add({kinds::k_namespace, "", ns}, {});
    m_account_namespaces.insert(agent.cluster_namespace);
  }

  void add_accounts() {
    const std::string& cluster = m_chosen.cluster;
    const OtherUsers same_name_users =
        other_attachments([&](const FoundAttachment& other) { return other.cluster == cluster; });
    for (const TypedObject& item : m_inventory.objects) {
      if (!is_named_after(item, cluster)) {
        continue;
      }
      add(item.object.ref(item.type), same_name_users);
      m_account_namespaces.insert(item.object.ns());
      for (const ObjectRef& subject : accounts_bound_by(item.object)) {
        const CredentialRefs refs(cluster, subject.ns);
        if (subject == refs.account) {
          add(refs.account, same_name_users);
          add(refs.token, same_name_users);
          m_account_namespaces.insert(subject.ns);
        }
      }
    }
    for (const std::string& ns : m_account_namespaces) {
      const CredentialRefs refs(cluster, ns);
      add(refs.impersonator, impersonators_users(ns));
      add(refs.impersonator_token, impersonators_users(ns));
      add({kinds::k_namespace, "", ns}, impersonators_users(ns));
    }
  }

  const Inventory& m_inventory;
  const FoundAttachment& m_chosen;
  std::set<std::string> m_account_namespaces;
  std::set<std::string> m_seen;
  std::vector<AttachmentPart> m_parts;
};

}  // namespace

std::vector<AttachmentPart> parts_of(const Inventory& inventory,
                                     const FoundAttachment& attachment) {
  return PartFinder(inventory, attachment).find();
}

}  // namespace core
