#pragma once

#include <set>
#include <string>

#include "commands/util/command.hpp"
#include "core/operations/drain/drain.hpp"

// The sequence of `drain` and `drain --cancel` for several members. Every member is cordoned, or
// uncordoned, before any object moves. `options` applies to each member.
namespace commands {

[[nodiscard]] Report drain_together(core::Driver& driver, const core::DrainRequest& options,
                                    const std::set<std::string>& names);
[[nodiscard]] Report cancel_drains_together(core::Driver& driver, const core::DrainRequest& options,
                                            const std::set<std::string>& names);

}  // namespace commands
