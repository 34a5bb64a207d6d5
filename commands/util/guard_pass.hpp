#pragma once

#include "commands/util/command.hpp"
#include "core/operations/guard/mode.hpp"

// What `rescue --all` and `guard --release` share.
namespace commands {

/// Runs the guard's controllers once, within `--wait`, and reports the holds that are left.
[[nodiscard]] Result<Report> run_guard_pass(Context& context, core::GuardMode mode);

}  // namespace commands
