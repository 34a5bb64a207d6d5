#pragma once

#include "core/membership/cluster_registration.hpp"

namespace core {

/// For an attach that finds its Cluster there already. A detach that runs out of time leaves its
/// Works held, so that its rerun does not find the workloads made again. This replaces them, takes
/// back the objects that they had let go of, and drops the wish to keep the workloads.
[[nodiscard]] Stage call_off_detach(const Enrolment& enrolment);

}  // namespace core
