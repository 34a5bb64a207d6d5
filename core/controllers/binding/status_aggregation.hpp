#pragma once

#include <string>
#include <vector>

#include "core/works/work_for_binding.hpp"
#include "core/works/work_report.hpp"

// Aggregates the status of a binding's Works into the binding and its resource template. The
// counterpart is Karmada's binding status controller (pkg/controllers/status).
namespace core {

/// The prefix of `appliedMessage` for a cluster whose Work cannot be created or updated.
inline constexpr const char* k_work_write_failure_prefix = "its Work cannot be written: ";

/// The cluster's `appliedMessage` in the binding's status if it starts with
/// `k_work_write_failure_prefix`, and otherwise an empty string.
[[nodiscard]] std::string work_write_failure(const Binding& binding, const std::string& cluster);

/// Writes the binding's `aggregatedStatus` and `FullyApplied` condition, and then the template's
/// status. `write_failures` has an `appliedMessage` for each cluster whose Work cannot be written.
///
/// While Works are being written (`is_changing`) or have yet to report, the update is delayed for
/// up to 2 s, so that one write covers them all. The binding's first status can be delayed for up
/// to 2 minutes. Nothing is delayed during an eviction.
[[nodiscard]] Plan aggregate_status(View& view, const WorkInputs& inputs,
                                    const std::vector<ClusterWork>& cluster_works,
                                    const StringMap& write_failures, bool is_changing,
                                    const Guards& guards);

}  // namespace core
