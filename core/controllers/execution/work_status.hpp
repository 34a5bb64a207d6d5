#pragma once

#include <cstdint>
#include <vector>

#include "core/controllers/execution/apply.hpp"

namespace core {

/// Writes the whole status at once, given a rule and an application for each manifest. Nothing is
/// written while a write to the member is under way.
[[nodiscard]] Plan report_work(View& view, const Work& work, const std::vector<Rule>& rules,
                               const std::vector<Application>& applications);

/// For a Work whose member is out of reach: says only whether it is suspended, if that is news.
[[nodiscard]] Plan report_suspension(View& view, const Work& work);

}  // namespace core
