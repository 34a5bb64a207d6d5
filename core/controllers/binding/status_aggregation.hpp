#pragma once

#include <string>
#include <vector>

#include "core/works/work_for_binding.hpp"
#include "core/works/work_report.hpp"

namespace core {

/// How `appliedMessage` starts for a cluster whose Work cannot be written.
inline constexpr const char* k_work_refused = "its Work cannot be written: ";

/// That message, or an empty string.
[[nodiscard]] std::string work_refusal(const Binding& binding, const std::string& cluster);

/// Writes the binding's `aggregatedStatus` and `FullyApplied`, and then the template's status.
/// While Works are changing or reports are due it holds back a little, to say it all in one write.
/// `refusals` has an `appliedMessage` for each cluster whose Work cannot be written.
[[nodiscard]] Plan gather_status(View& view, const Sources& sources,
                                 const std::vector<Placed>& placed, const StringMap& refusals,
                                 bool is_changing, const Guards& guards);

}  // namespace core
