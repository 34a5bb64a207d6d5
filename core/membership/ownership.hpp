#pragma once

#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Who made an object, which attachments it serves, and so whether a detach may delete it.
namespace core {

inline constexpr const char* k_deployed_by_label = "karmada.io/deployed-by";
inline constexpr const char* k_deployed_by = "karmadactl";
inline constexpr const char* k_attachments_annotation = "musterctl.karmada.io/attachments";
inline constexpr const char* k_account_name_annotation = "kubernetes.io/service-account.name";
inline constexpr const char* k_account_uid_annotation = "kubernetes.io/service-account.uid";
/// Stands in the list for whoever used an object of upstream's before we came to share it.
inline constexpr const char* k_unrecorded = "unrecorded";

/// One member under one name on one control plane.
struct Attachment {
  std::string control_plane;  ///< Its ID.
  std::string cluster;
  /// Karmada's own tools may have made it, and they record nothing. Its objects are then known only
  /// by their names and field managers.
  bool unrecorded = false;

  /// Its entry in the annotation.
  [[nodiscard]] std::string key() const { return control_plane + "/" + cluster; }
};

enum class Maker { us, upstream, other };

[[nodiscard]] Maker maker_of(const Object& object);
/// The attachments on the object's list, without the entry `unrecorded`.
[[nodiscard]] std::vector<Attachment> recorded_attachments(const Object& object);
[[nodiscard]] bool lists_unrecorded(const Object& object);
[[nodiscard]] bool serves(const Object& object, const Attachment& attachment);
/// Whether it lists attachments, and this one is not among them.
[[nodiscard]] bool serves_only_others(const Object& object, const Attachment& attachment);

/// An object that an attachment needs.
struct Need {
  Site site;
  ResourceType type;
  Object body;
  std::string reason;

  [[nodiscard]] ObjectRef ref() const { return body.ref(type); }
};

/// The creation of the object, labelled and listing the attachment.
[[nodiscard]] Step create_marked(const Need& need, const Attachment& attachment);

/// Creates each object that is absent, and otherwise adds the attachment to its list and any
/// missing subject to a binding. Someone else's object is used as it is, and never marked.
/// Namespaces and ClusterRoles come first and Secrets last, since each needs the one before.
[[nodiscard]] Plan provide(View& view, const std::vector<Need>& needs,
                           const Attachment& attachment);

enum class Fate {
  remove,
  release,  ///< It serves others too, so the attachment only comes off its list.
  leave,
};

[[nodiscard]] Fate fate_of(const Object& object, const Attachment& attachment);

/// The merge patch that puts the attachment on the object's list, in place of `unrecorded` if the
/// attachment is such a one. Null if that is so already, or the object serves only others.
[[nodiscard]] Json marking_patch(const Object& object, const Attachment& attachment);

/// Applies that patch to each object, before the deletion of whatever else proves whose they are.
[[nodiscard]] Plan mark_objects(View& view, const Site& site, const Attachment& attachment,
                                const std::vector<ObjectRef>& refs);

/// The merge patch that takes the attachment off the object's list, or null if it is not on it.
[[nodiscard]] Json release_patch(const Object& object, const Attachment& attachment);

}  // namespace core
