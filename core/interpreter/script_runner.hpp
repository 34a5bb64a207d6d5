#pragma once

#include <functional>
#include <string>

#include "core/engine/cache/view.hpp"
#include "core/interpreter/lua.hpp"

namespace core {

/// `name` says whose script it is.
using ScriptRunner = std::function<Result<Json>(const LuaCall& call, const std::string& name)>;

/// Does what `run_lua` does, but in a worker process and with a limit on time. It throws as
/// `View::call_in_worker` does, and must not outlive the view.
[[nodiscard]] ScriptRunner script_runner(View& view);

}  // namespace core
