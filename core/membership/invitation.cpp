#include "core/membership/invitation.hpp"

#include "core/helper/hints.hpp"
#include "core/helper/object_edit.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/credentials.hpp"

namespace core {

std::string InvitationRecord::to_annotation() const {
  Json json = Json::object();
  set_field(json, "issued", issued ? kubeio::format_time(*issued) : "");
  set_field(json, "expires", expires ? kubeio::format_time(*expires) : "");
  set_field(json, "server", server);
  set_field(json, "namespace", agent_namespace);
  set_field(json, "image", image);
  json["certRotation"] = rotates_certificate;
  if (!labels.empty()) {
    json["labels"] = labels;
    json["annotations"] = annotations;
  }
  return kubeio::to_text(json);
}

Json InvitationRecord::cluster_patch() const {
  Json patch;
  patch["metadata"]["labels"] = labels;
  patch["metadata"]["annotations"] = annotations;
  return patch;
}

std::string invited_member_role(const std::string& agent_namespace) {
  return agent_namespace == k_system_namespace ? k_agent_name
                                               : k_agent_name + (":" + agent_namespace);
}

std::optional<InvitationRecord> read_invitation(const Object& role) {
  if (role.annotation(k_invitation_annotation).empty()) {
    return std::nullopt;
  }
  const Json json = annotation_json(role, k_invitation_annotation);
  return InvitationRecord{kubeio::parse_time(text_at(json, "issued")),
                          kubeio::parse_time(text_at(json, "expires")),
                          text_at(json, "server"),
                          text_at(json, "namespace"),
                          kubeio::map_at(json, "labels"),
                          kubeio::map_at(json, "annotations"),
                          text_at(json, "image"),
                          kubeio::flag_at(json, "certRotation")};
}

Observed<InvitationRecord> find_invitation(View& view, const std::string& cluster) {
  const auto role = view.get(k_control_plane, agent_role(cluster).ref(), ReadMode::once);
  if (role.is_unknown() && !kubeio::is_denied(role.unknown().error)) {
    return role.unknown();
  }
  if (const auto record = role.is_present() ? read_invitation(*role) : std::nullopt) {
    return *record;
  }
  return Absent();
}

void check_not_invited(View& view, Plan& plan, const std::string& name) {
  std::vector<std::string> names = {name};
  // The agent of the cluster `a` may read the Secret `a-impersonator`.
  if (const std::string suffix = CredentialRefs("", "").stored_impersonator.name;
      name.ends_with(suffix)) {
    names.push_back(name.substr(0, name.size() - suffix.size()));
  }
  for (const std::string& invited : names) {
    const auto invitation = find_invitation(view, invited);
    if (invitation.is_unknown()) {
      plan.require(invitation.unknown());
    } else if (invitation.is_present()) {
      plan.failures.push_back({.kind = ErrorKind::refused,
                               .cluster = name,
                               .cause = "whoever holds the invitation for " + invited +
                                        " could read this member's token on the control plane",
                               .next = "choose another name, or withdraw the invitation: " +
                                       hints::detach_without_member(invited, SyncMode::pull)});
    }
  }
}

}  // namespace core
