#pragma once

#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Tracks which tool created an object and which attachments use it, and so whether a detach may
// delete it. The attachments are listed in an annotation on the object. karmadactl keeps no such
// list.
namespace core {

inline constexpr const char* k_deployed_by_label = "karmada.io/deployed-by";
inline constexpr const char* k_deployed_by = "karmadactl";
inline constexpr const char* k_attachments_annotation = "musterctl.karmada.io/attachments";
inline constexpr const char* k_account_name_annotation = "kubernetes.io/service-account.name";
inline constexpr const char* k_account_uid_annotation = "kubernetes.io/service-account.uid";
/// An entry in the `attachments` annotation. When musterctl reuses an object that Karmada's own
/// tools created, this entry represents the object's earlier user. The object then stays until that
/// user is detached too.
inline constexpr const char* k_unrecorded = "unrecorded";

/// A member's registration with one control plane, under one cluster name. A member can have
/// several.
struct Attachment {
  std::string control_plane;  ///< The control plane's ID.
  std::string cluster;
  /// Karmada's own tools may have created this attachment, and they write no annotation. Its
  /// objects can then be recognised only by their names and field managers.
  bool unrecorded = false;

  /// This attachment's entry in the annotation.
  [[nodiscard]] std::string key() const { return control_plane + "/" + cluster; }
};

/// The tool that created an object: musterctl, karmadactl or karmada-agent, or anything else.
enum class Creator { musterctl, karmada_tools, other };

[[nodiscard]] Creator creator_of(const Object& object);
/// The attachments in the object's annotation, without the entry `k_unrecorded`.
[[nodiscard]] std::vector<Attachment> recorded_attachments(const Object& object);
[[nodiscard]] bool lists_unrecorded(const Object& object);
/// Whether the object's annotation lists the attachment.
[[nodiscard]] bool serves(const Object& object, const Attachment& attachment);
/// Whether the object's annotation lists some attachments, and this one is not among them.
[[nodiscard]] bool serves_only_others(const Object& object, const Attachment& attachment);

/// An object that must exist for an attachment, and the reason to show when it is created.
struct DesiredObject {
  Endpoint endpoint;
  ResourceType type;
  Object body;
  std::string reason;

  [[nodiscard]] ObjectRef ref() const { return body.ref(type); }
};

/// The object with musterctl's label, and with the attachment in its annotation.
[[nodiscard]] Json marked_body(const DesiredObject& desired, const Attachment& attachment);
/// The step that creates the object of `marked_body`.
[[nodiscard]] Step create_marked(const DesiredObject& desired, const Attachment& attachment);

/// Creates each object that is absent. For an existing object, adds the attachment to its
/// annotation, and any missing subject to a role binding. An object that another tool created is
/// used as it is, and is never annotated. Namespaces and ClusterRoles are created first and Secrets
/// last, because each group depends on the one before.
[[nodiscard]] Plan ensure_objects(View& view, const std::vector<DesiredObject>& desired_objects,
                                  const Attachment& attachment);

/// What a detach does with an object.
enum class Disposition {
  remove,
  release,  ///< Other attachments use the object too, so only this one's entry is removed.
  leave,    ///< The object does not belong to this attachment, and is not changed.
};

[[nodiscard]] Disposition disposition_of(const Object& object, const Attachment& attachment);

/// The merge patch that adds the attachment to the object's annotation. If `Attachment::unrecorded`
/// is set, the new entry replaces the entry `k_unrecorded`. The patch is null if nothing would
/// change, or if the object belongs only to other attachments.
[[nodiscard]] Json marking_patch(const Object& object, const Attachment& attachment);

/// Applies `marking_patch` to each object. Call this before deleting the other evidence of which
/// attachment the objects belong to, so that a rerun can still find them.
[[nodiscard]] Plan mark_objects(View& view, const Endpoint& endpoint, const Attachment& attachment,
                                const std::vector<ObjectRef>& refs);

/// The merge patch that removes the attachment from the object's annotation, or null if it is not
/// listed there.
[[nodiscard]] Json release_patch(const Object& object, const Attachment& attachment);

}  // namespace core
