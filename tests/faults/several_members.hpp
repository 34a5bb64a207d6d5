#pragma once

#include <memory>
#include <string>

#include "tests/faults/matrix.hpp"

// The scenarios of the commands that are given several members, and their starting states.
namespace faults::several {

/// Attaches a member under its own name. `flags` are added to `join` or `register`.
void join_member(Fleet& fleet, const std::string& name, const std::string& flags = "");
void register_member(Fleet& fleet, const std::string& name, const std::string& flags = "");
/// Adds member3, and joins all three members.
ApiServer& join_three_members(Fleet& fleet);
/// A kubeconfig with a context for member1 and one for member2.
[[nodiscard]] std::shared_ptr<MemoryFile> members_kubeconfig(Fleet& fleet);

/// Propagates the Deployment `setup::k_web` with four replicas, and its ConfigMap as a dependency.
/// `placement` holds the fields of the policy's placement, without braces.
void propagate_web(Fleet& fleet, const std::string& placement);
/// Keeps the Deployments on the member from becoming healthy.
void keep_unready_on(Fleet& fleet, const std::string& member);

inline const std::string k_two_then_third =
    "clusterAffinities: [{affinityName: first, clusterNames: [member1, member2]},"
    " {affinityName: second, clusterNames: [member3]}]";
inline const std::string k_divided =
    "replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}";

TestedCommand drain_together(Fleet& fleet);
TestedCommand drain_together_cancelling(Fleet& fleet);
TestedCommand rotate_several(Fleet& fleet);
TestedCommand rotate_expiring(Fleet& fleet);
TestedCommand cordon_several(Fleet& fleet);
TestedCommand unregister_several(Fleet& fleet);

}  // namespace faults::several
