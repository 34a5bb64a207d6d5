#pragma once

#include <functional>
#include <string>

#include "core/engine/cache/view.hpp"
#include "core/interpreter/lua.hpp"

// Runs users' Lua scripts in worker processes, so that a slow script cannot block the event loop.
namespace core {

/// `name` identifies the script in messages.
using ScriptRunner = std::function<Result<Json>(const LuaCall& call, const std::string& name)>;

/// A runner that calls `run_lua` in a worker process, with a time limit. Like
/// `View::call_in_worker`, it throws `CallPending` until the result is there. It must not outlive
/// the view.
[[nodiscard]] ScriptRunner script_runner(View& view);

}  // namespace core
