#include "core/interpreter/script_runner.hpp"

#include "core/engine/cache/worker_call.hpp"

namespace core {
namespace {

/// The size limit of a request to an API server. A larger result could not be stored, and parsing
/// it would only waste the main process's time.
constexpr std::size_t k_max_result_bytes = 3U << 20U;

/// Runs in the worker process. Returns the array of results, or the error as a string.
Json run_requested_script(const Json& request) {
  LuaCall call{.source = text_at(request, "source"),
               .function = text_at(request, "function"),
               .arguments = items_at(request, "arguments"),
               .restores_empties = kubeio::flag_at(request, "restoresEmpties")};
  const auto results = run_lua(call);
  if (results && kubeio::to_text(*results).size() > k_max_result_bytes) {
    return "its result is larger than 3 MiB";
  }
  return results ? *results : Json(results.error().cause);
}

}  // namespace

ScriptRunner script_runner(View& view) {
  return [&view](const LuaCall& call, const std::string& name) -> Result<Json> {
    Json arguments = Json::array();
    for (const Json* argument : call.arguments) {
      arguments.push_back(*argument);
    }
    Json request = {{"source", call.source},
                    {"function", call.function},
                    {"arguments", arguments},
                    {"restoresEmpties", call.restores_empties}};
    auto reply = view.call_in_worker({run_requested_script, std::move(request), name});
    if (reply && reply->is_string()) {
      return fail({.cause = reply->text()});
    }
    return reply;
  };
}

}  // namespace core
