#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// Checks that the control plane has the `cluster-info` ConfigMap and the RBAC that `register`
// needs. karmada-operator installs neither.
namespace core {

inline constexpr const char* k_cluster_info_name = "ConfigMap kube-public/cluster-info";
inline constexpr const char* k_cluster_info_path =
    "/api/v1/namespaces/kube-public/configmaps/cluster-info";

/// Rewrites the error of a refused anonymous read of `cluster-info` to say how to fix the problem.
[[nodiscard]] Error explain_cluster_info_refusal(Error error);

/// The plan fails with the first problem that would stop `register`: `cluster-info` cannot be read
/// anonymously, or its CAs match none of the `pins` (if any are given), or a role that a token in
/// these `groups` needs is missing. A check that the caller's credentials cannot make does not
/// fail.
[[nodiscard]] Plan check_bootstrap(View& view, const Connection& control_plane,
                                   const std::vector<std::string>& pins,
                                   const std::vector<std::string>& groups);

}  // namespace core
