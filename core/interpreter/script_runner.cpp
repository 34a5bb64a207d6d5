#include "core/interpreter/script_runner.hpp"

#include "core/engine/cache/worker_call.hpp"

namespace core {
namespace {

/// The size limit of a request to an API server. A larger result could not be stored, and parsing
/// it would only waste the main process's time.
constexpr std::size_t k_max_result_bytes = 3U << 20U;

/// Runs in the worker process. The reply has either `results` or `error`, and `printed`.
Json run_requested_script(const Json& request) {
  std::string printed;
  const auto results =
      run_lua({.source = text_at(request, "source"),
               .function = text_at(request, "function"),
               .arguments = items_at(request, "arguments"),
               .restores_empties = kubeio::flag_at(request, "restoresEmpties"),
               .only_loads = kubeio::flag_at(request, "onlyLoads"),
               .printed = kubeio::flag_at(request, "prints") ? &printed : nullptr});
  Json reply;
  if (!results) {
    reply["error"] = results.error().cause;
  } else if (kubeio::to_text(*results).size() > k_max_result_bytes) {
    reply["error"] = "its result is larger than 3 MiB";
  } else {
    reply["results"] = *results;
  }
  reply["printed"] = printed;
  return reply;
}

}  // namespace

ScriptRunner script_runner(View& view) {
  return [&view](const LuaCall& call, const std::string& name) -> Result<Json> {
    Json arguments = Json::array();
    for (const Json* argument : call.arguments) {
      arguments.push_back(*argument);
    }
    Json request = {{"source", call.source},        {"function", call.function},
                    {"arguments", arguments},       {"restoresEmpties", call.restores_empties},
                    {"onlyLoads", call.only_loads}, {"prints", call.printed != nullptr}};
    const auto reply = view.call_in_worker({run_requested_script, std::move(request), name});
    if (!reply) {
      return fail(reply.error());
    }
    if (call.printed != nullptr) {
      *call.printed = text_at(*reply, "printed");
    }
    if (reply->contains("error")) {
      return fail({.cause = text_at(*reply, "error")});
    }
    return at(*reply, "results");
  };
}

}  // namespace core
