#pragma once

#include <string_view>

#include "kubeio/http/http.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

namespace kubeio::remote {

/// Reads a plugin's output. An error's cause goes on from the plugin's name, and quotes nothing.
[[nodiscard]] Result<IssuedCredential> decode_exec_credential(std::string_view output,
                                                              const std::string& api_version);

/// Runs `plugin` for the connection's cluster. It is killed after `limit`.
[[nodiscard]] Pending run_exec_plugin(EventLoop& loop, const ExecPlugin& plugin,
                                      const Connection& connection, const StringMap& environment,
                                      Duration limit, Reply<IssuedCredential> reply);

}  // namespace kubeio::remote
