#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// Whether the control plane has what `register` needs. karmada-operator installs none of it.
namespace core {

inline constexpr const char* k_cluster_info_path =
    "/api/v1/namespaces/kube-public/configmaps/cluster-info";

/// An anonymous read of `cluster-info` that a server has refused, with the way to mend that.
[[nodiscard]] Error explain_cluster_info_refusal(Error error);

/// Waits for its reads, and fails with the first thing that would stop `register`: `cluster-info`
/// cannot be read anonymously or has none of the `pins`, if any are given, or a role is missing for
/// a token in these `groups`. What these credentials cannot find out is no failure.
[[nodiscard]] Plan check_bootstrap(View& view, const Connection& control_plane,
                                   const std::vector<std::string>& pins,
                                   const std::vector<std::string>& groups);

}  // namespace core
