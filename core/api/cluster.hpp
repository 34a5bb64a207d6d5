#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/api/condition.hpp"

namespace core {

enum class SyncMode { push, pull };

inline constexpr const char* k_not_ready_taint = "cluster.karmada.io/not-ready";
inline constexpr const char* k_unreachable_taint = "cluster.karmada.io/unreachable";
inline constexpr const char* k_cordon_taint = "cluster.karmada.io/unschedulable";
/// With NoExecute: an operator vouches that the unready member runs nothing.
inline constexpr const char* k_out_of_service_taint = "musterctl.karmada.io/out-of-service";

/// On a Cluster whose `spec.id` is a name that someone chose: the UID of the member's
/// `kube-system`.
inline constexpr const char* k_member_uid_annotation = "musterctl.karmada.io/kube-system-uid";

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::optional<Time> added;
};

struct Cluster {
  Object object;
  std::string name;
  std::string id;  ///< From `member_id_of`.
  SyncMode mode = SyncMode::push;
  std::string endpoint;
  std::optional<ObjectRef> secret;
  std::optional<ObjectRef> impersonator_secret;
  std::string provider;
  std::string region;
  std::vector<std::string> zones;
  std::vector<Taint> taints;
  std::optional<Condition> ready;

  [[nodiscard]] bool is_ready() const { return ready && ready->status == "True"; }
  [[nodiscard]] bool is_out_of_service() const;
  /// Whether `id` is a chosen name, which says nothing about the member that has this UID.
  [[nodiscard]] bool has_declared_id(const std::string& uid) const;
};

/// The UID of the member's `kube-system` namespace, as the annotation or else `spec.id` gives it.
[[nodiscard]] const std::string& member_id_of(const Object& cluster);
[[nodiscard]] Cluster read_cluster(const Object& object);

/// "Push" or "Pull".
[[nodiscard]] const char* mode_name(SyncMode mode);

/// How the control plane reaches the member, given the Secret that the Cluster refers to.
[[nodiscard]] Result<Connection> stored_connection(const Cluster& cluster, const Object& secret);

}  // namespace core
