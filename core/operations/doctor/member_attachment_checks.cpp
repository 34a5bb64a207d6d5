#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/owned_objects.hpp"
#include "core/operations/doctor/member_checks.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The objects that one attachment has on the member: credentials, and perhaps an agent.
struct AttachmentObjects {
  std::vector<TypedObject> objects;
  bool has_agent = false;

  /// Whether karmadactl had attached the member under this name before the control plane did.
  [[nodiscard]] bool was_attached_before() const {
    return std::any_of(objects.begin(), objects.end(), [](const TypedObject& one) {
      return one.type == kinds::k_cluster_role_binding && lists_unrecorded(one.object);
    });
  }
};

/// The key is the control plane's ID and the cluster name. The ID is empty for objects that do not
/// name their control plane, such as those that karmadactl creates.
using ObjectsByAttachment = std::map<std::pair<std::string, std::string>, AttachmentObjects>;

/// Adds the object to each attachment that its annotation lists. Returns whether there was any.
bool add_annotated(ObjectsByAttachment& all, const ResourceType& type, const Object& object) {
  const auto attachments = recorded_attachments(object);
  for (const Attachment& attachment : attachments) {
    all[{attachment.control_plane, attachment.cluster}].objects.push_back({type, object});
  }
  return !attachments.empty();
}

std::optional<ObjectsByAttachment> find_accounts(Inspection& inspection) {
  ObjectsByAttachment all;
  bool is_whole = true;
  for (const ResourceType& type : {kinds::k_cluster_role_binding, kinds::k_cluster_role,
                                   kinds::k_service_account, kinds::k_secret, kinds::k_namespace}) {
    // karmadactl does not annotate its objects, so its ClusterRoleBindings are found by name.
    const bool by_name = type == kinds::k_cluster_role_binding;
    const auto objects = inspection.list(
        {.type = type, .label_selector = by_name ? "" : k_deployed_by_label, .metadata_only = true},
        type.kind + "s on the member");
    is_whole = is_whole && objects;
    const std::string prefix = CredentialRefs("", "").binding.name;
    for (const Object& object : objects.value_or(Objects())) {
      if (!add_annotated(all, type, object) && by_name && object.name().starts_with(prefix)) {
        all[{"", object.name().substr(prefix.size())}].objects.push_back({type, object});
      }
    }
  }
  return is_whole ? std::optional(all) : std::nullopt;
}

/// Whether this member is attached to this control plane under `name`.
bool is_current_name(const Inspection& inspection, const std::string& name) {
  const Cluster* cluster = inspection.snapshot.cluster(name);
  return cluster != nullptr && !cluster->is_other_than(inspection.member_id);
}

/// Deletes a former attachment's credentials from the member, unless `connection` now leads to
/// another cluster or the member has been attached under that name again.
Plan delete_member_credentials(View& view, const OwnedObjects& owned, const Connection& connection,
                               const std::string& member_id) {
  view.connect(owned.endpoint, connection);
  const auto id = cluster_id(view, owned.endpoint);
  const auto cluster =
      view.get(k_control_plane, {kinds::k_cluster, "", owned.attachment.cluster}, ReadMode::watch);
  if (const Unknown* unknown = first_unknown(id, cluster)) {
    return Plan().require(*unknown);
  }
  const bool is_attached = cluster.is_present() && !read_cluster(*cluster).is_other_than(member_id);
  return *id != member_id || is_attached ? Plan() : delete_or_release(view, owned);
}

/// Returns why the object may still be in use, or an empty string. karmadactl reuses objects of
/// these names without adding itself to their list of attachments.
std::string why_shared(const Object& object, bool has_others, bool has_agents) {
  if (has_others && object.name() == k_impersonator) {
    return "another attachment uses it";
  }
  return has_agents && kubeio::contains({k_agent_name, k_agent_account, k_agent_kubeconfig},
                                        object.name())
             ? "an agent needs it"
             : "";
}

/// Returns the command that deletes what a former attachment has left. That is `reset` in the two
/// cases that `unjoin` and `unregister` refuse: nothing ties the credentials to this control plane,
/// or another member now has the name.
Hint former_attachment_remedy(const Inspection& inspection, const Attachment& attachment,
                              const AttachmentObjects& found) {
  const std::string& member = inspection.member.name;
  if (attachment.control_plane.empty()) {
    return hints::reset_as(member, attachment.cluster,
                           found.has_agent ? hints::Words() : hints::Words{"--dry-run"});
  }
  if (inspection.snapshot.cluster(attachment.cluster) != nullptr) {
    return hints::reset_as(member, attachment.cluster,
                           {"--control-plane", attachment.control_plane});
  }
  return hints::detach_as(member, attachment.cluster,
                          found.has_agent ? SyncMode::pull : SyncMode::push, {"--keep-workloads"});
}

void report_former_attachment(Inspection& inspection, const Attachment& attachment,
                              const AttachmentObjects& found, bool has_others, bool has_agents) {
  const std::string& member = inspection.member.name;
  const bool is_recorded = !attachment.control_plane.empty();
  OwnedObjects owned{{member, "mending"}, attachment};
  std::vector<std::string> names;
  for (const auto& [type, object] : found.objects) {
    const OwnedObject owned_object{object.ref(type), why_shared(object, has_others, has_agents)};
    owned.items.push_back(owned_object);
    const bool is_leftover =
        !is_recorded || type == kinds::k_deployment ||
        disposition_of(object, owned_object, attachment) == Disposition::remove;
    if (is_leftover && type != kinds::k_namespace && !object.is_terminating()) {
      names.push_back(describe(owned_object.ref));
    }
  }
  // A namespace is deleted last, so it may be all that an interrupted detach has left.
  for (const auto& [type, object] : found.objects) {
    if (names.empty() && is_recorded && type == kinds::k_namespace && !object.is_terminating() &&
        disposition_of(object, attachment) == Disposition::remove) {
      names.push_back(describe(object.ref(type)));
    }
  }
  if (names.empty()) {
    return;
  }
  Finding finding{
      checks::k_leftover_credentials, member, "credentials of " + attachment.cluster,
      fmt::format("the member is not attached to this control plane as {}, but still has {}{}",
                  attachment.cluster, kubeio::join(names, ", "),
                  is_recorded || found.has_agent
                      ? ""
                      : "; that account has administrator rights, so if no other control plane "
                        "uses it, run the suggested command without --dry-run to delete it"),
      former_attachment_remedy(inspection, attachment, found)};
  if (is_recorded && !found.has_agent) {
    finding.fix =
        Fix{fmt::format("Removing the credentials of {} from {}", attachment.cluster, member),
            [owned, connection = inspection.connection, id = inspection.member_id](View& view) {
              return delete_member_credentials(view, owned, connection, id);
            }};
  }
  inspection.findings.push_back(std::move(finding));
}

/// Reports an agent's kubeconfig Secret that no agent mounts. `karmadactl register` does not
/// annotate that Secret, so it is recognised only by its name.
void check_unused_kubeconfig(Inspection& inspection, const Object& secret,
                             const std::vector<Agent>& agents) {
  const ObjectRef ref = secret.ref(kinds::k_secret);
  const auto mounts = [&](const Agent& agent) { return agent.secret_ref() == ref; };
  const Cluster* cluster = inspection.member.cluster;
  const bool is_pull_member = cluster != nullptr && cluster->mode == SyncMode::pull;
  if (creator_of(secret) == Creator::karmada_tools &&
      secret.annotation(k_attachments_annotation).empty() &&
      std::none_of(agents.begin(), agents.end(), mounts) && !is_pull_member) {
    inspection.add(checks::k_leftover_credentials, describe(ref),
                   "it holds an agent's kubeconfig for a control plane, and no agent uses it",
                   hints::kubectl(inspection.member.name, "delete", ref));
  }
}

}  // namespace

std::optional<std::unordered_set<std::string>> inspect_attachments(Inspection& inspection) {
  const std::string& control_plane_id = inspection.snapshot.control_plane_id;
  auto all = find_accounts(inspection);
  const auto kubeconfigs =
      inspection.list({.type = kinds::k_secret,
                       .field_selector = std::string("metadata.name=") + k_agent_kubeconfig,
                       .metadata_only = true},
                      "agents' Secrets on the member");
  if (!all || !kubeconfigs || control_plane_id.empty()) {
    return std::nullopt;
  }
  // A member may have many Deployments, so they are listed only if there is a sign of an agent, or
  // the user gave the member's kubeconfig.
  const bool is_plain = kubeconfigs->empty() && all->size() <= 1 && !inspection.member.given;
  const auto agents = is_plain ? std::vector<Agent>() : inspection.agents();
  if (!agents) {
    return std::nullopt;
  }
  std::unordered_set<std::string> attached;
  std::unordered_set<std::string> elsewhere;
  for (const Agent& agent : *agents) {
    attached.insert(agent.cluster);
    if (!inspection.is_ours(agent)) {
      elsewhere.insert(agent.cluster);
      continue;
    }
    const bool is_recorded = serves(agent.deployment, {control_plane_id, agent.cluster});
    AttachmentObjects& found = (*all)[{is_recorded ? control_plane_id : "", agent.cluster}];
    found.objects.push_back({kinds::k_deployment, agent.deployment});
    found.has_agent = true;
  }
  for (const Object& secret : *kubeconfigs) {
    check_unused_kubeconfig(inspection, secret, *agents);
  }
  for (const auto& [key, found] : *all) {
    const auto& [control_plane, name] = key;
    const bool is_foreign =
        control_plane.empty() ? elsewhere.contains(name) : control_plane != control_plane_id;
    // Leave out this control plane's former names for the member, so that objects that were
    // propagated under them are reported as orphans.
    if (control_plane != control_plane_id || is_current_name(inspection, name)) {
      attached.insert(name);
    }
    if (name == inspection.member.name && (is_foreign || found.was_attached_before())) {
      inspection.shares_name = true;
    }
    if (is_foreign) {
      inspection.add(checks::k_shared_member, "credentials of " + name,
                     fmt::format("the member is attached as {} to another control plane{}", name,
                                 control_plane.empty() ? "" : ", whose ID is " + control_plane),
                     "if that is not intended, detach the member from that control plane");
    } else if (!is_current_name(inspection, name) &&
               !inspection.snapshot.has_unused_invitation(name)) {
      report_former_attachment(inspection, {control_plane, name}, found,
                               all->size() > 1 || inspection.member.cluster != nullptr,
                               !agents->empty());
    }
  }
  return attached;
}

}  // namespace core
