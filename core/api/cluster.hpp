#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/api/condition.hpp"

// Karmada's Cluster as a typed struct, with its well-known taints. Karmada's counterpart is
// pkg/apis/cluster/v1alpha1.
namespace core {

enum class SyncMode { push, pull };

inline constexpr const char* k_not_ready_taint = "cluster.karmada.io/not-ready";
inline constexpr const char* k_unreachable_taint = "cluster.karmada.io/unreachable";
inline constexpr const char* k_cordon_taint = "cluster.karmada.io/unschedulable";
/// With the effect NoExecute, this taint is an operator's assurance that nothing runs on a member
/// that is not ready.
inline constexpr const char* k_out_of_service_taint = "musterctl.karmada.io/out-of-service";

/// Holds the UID of the member's `kube-system` namespace on a Cluster whose `spec.id` is a custom
/// name instead of that UID.
inline constexpr const char* k_member_uid_annotation = "musterctl.karmada.io/kube-system-uid";

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::optional<Time> added;

  /// Whether this is one of the two taints that follow the cluster's Ready condition.
  [[nodiscard]] bool is_for_health() const {
    return key == k_not_ready_taint || key == k_unreachable_taint;
  }
};

struct Cluster {
  Object object;
  std::string name;
  std::string id;  ///< See `member_id_of`.
  SyncMode mode = SyncMode::push;
  std::string api_endpoint;
  std::optional<ObjectRef> secret;
  std::optional<ObjectRef> impersonator_secret;
  std::string provider;
  std::string region;
  std::vector<std::string> zones;
  std::vector<Taint> taints;
  std::optional<Condition> ready;

  [[nodiscard]] bool is_ready() const { return ready && ready->status == "True"; }
  [[nodiscard]] bool is_out_of_service() const;
  /// Whether `id` is a custom name that cannot be compared with `uid`, the UID of a member's
  /// `kube-system` namespace.
  [[nodiscard]] bool has_custom_id(const std::string& uid) const;
  /// Whether `id` proves that the member with that UID is not this Cluster's.
  [[nodiscard]] bool is_other_than(const std::string& uid) const;
};

/// The member's ID: `k_member_uid_annotation` if that is set, and otherwise `spec.id`. It is
/// normally the UID of the member's `kube-system` namespace.
[[nodiscard]] const std::string& member_id_of(const Object& cluster);
[[nodiscard]] Cluster read_cluster(const Object& object);

[[nodiscard]] ObjectRef execution_namespace_ref(const std::string& cluster);

/// Returns "Push" or "Pull".
[[nodiscard]] const char* mode_name(SyncMode mode);

/// The address, TLS settings and proxy that the control plane uses for a member, without
/// credentials. `ca` is left out if the Cluster skips TLS verification.
[[nodiscard]] Connection stored_route(const Cluster& cluster, const std::string& ca);
/// Builds the connection that the control plane uses for a member, from the Cluster and a Secret
/// that the Cluster refers to.
[[nodiscard]] Result<Connection> stored_connection(const Cluster& cluster, const Object& secret);

}  // namespace core
