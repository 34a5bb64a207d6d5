#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kubeio/meta/api.hpp"
#include "sandbox/aliases.hpp"

// Builds the fake kubelet's writes for Nodes, PersistentVolumes and LoadBalancer Services. These
// functions send nothing. An optional result is empty if the object needs no change.
namespace sandbox {

/// Set to "true", keeps a workload's Pods from being Ready, or a Service from getting an address.
inline constexpr const char* k_unready_annotation = "sandbox.musterctl.karmada.io/unready";
/// The name of the default StorageClass, and of the default IngressClass.
inline constexpr const char* k_default_class = "standard";

[[nodiscard]] bool is_marked_unready(const Object& object);

/// Returns the writes that create the default StorageClass and IngressClass, and a Ready Node.
[[nodiscard]] std::vector<kubeio::Write> registrations(const std::string& node, Time now);

/// Returns a merge patch of the top-level field `part`, with a resourceVersion precondition.
[[nodiscard]] kubeio::Write patch_of(const Object& object, const kubeio::ResourceType& type,
                                     const std::string& part, Json value);

/// Removes the `not-ready` taint. Admission adds that taint to a new Node, and the sandbox runs no
/// node lifecycle controller to remove it.
[[nodiscard]] std::optional<kubeio::Write> untaint(const Object& node);

/// Creates a PersistentVolume for an unbound claim that is waiting for a provisioner.
[[nodiscard]] std::optional<kubeio::Write> provision(const Object& claim,
                                                     const Object& storage_class);

/// Deletes a Released volume that `provision` created, if its reclaim policy is Delete.
[[nodiscard]] std::optional<kubeio::Write> reclaim(const Object& volume);

/// Gives a LoadBalancer Service an unroutable address.
[[nodiscard]] std::optional<kubeio::Write> assign_address(const Object& service);

}  // namespace sandbox
