#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kubeio/meta/api.hpp"
#include "sandbox/vocabulary.hpp"

// What a member's node, volume provisioner and load balancer write. Nothing here has an effect,
// and each function gives nothing if its object is as it should be.
namespace sandbox {

/// With the value "true", it keeps a workload's Pods unready, or a Service without an address.
inline constexpr const char* k_unready_annotation = "sandbox.musterctl.karmada.io/unready";
/// The name of the default StorageClass, and of the default IngressClass.
inline constexpr const char* k_default_class = "standard";

[[nodiscard]] bool is_marked_unready(const Object& object);

/// The default classes, and a Node that is Ready.
[[nodiscard]] std::vector<kubeio::Write> registrations(const std::string& node, Time now);

/// A merge patch that fails if the object has changed.
[[nodiscard]] kubeio::Write patch_of(const Object& object, const kubeio::ResourceType& type,
                                     const std::string& part, Json value);

/// Admission taints a new Node `not-ready`, and no node lifecycle controller runs to undo that.
[[nodiscard]] std::optional<kubeio::Write> untaint(const Object& node);

/// Creates the volume of a claim for which Kubernetes has found none.
[[nodiscard]] std::optional<kubeio::Write> provision(const Object& claim,
                                                     const Object& storage_class);

/// Deletes a volume that `provision` made, once its claim has gone, unless it is to be retained.
[[nodiscard]] std::optional<kubeio::Write> reclaim(const Object& volume);

/// Gives a LoadBalancer Service an address that leads nowhere.
[[nodiscard]] std::optional<kubeio::Write> assign_address(const Object& service);

}  // namespace sandbox
