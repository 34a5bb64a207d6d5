#pragma once

#include <string_view>

#include "kubeio/http/http.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

// Runs a kubeconfig's exec credential plugin, like client-go's `plugin/pkg/client/auth/exec`.
namespace kubeio::remote {

/// Parses the ExecCredential that a plugin printed. An error's cause is worded to follow the
/// plugin's name, and never quotes the output.
[[nodiscard]] Result<IssuedCredential> decode_exec_credential(std::string_view output,
                                                              const std::string& api_version);

/// Runs `plugin` for the connection's cluster, and kills it if it takes longer than `limit`.
[[nodiscard]] CancelHandle run_exec_plugin(EventLoop& loop, const ExecPlugin& plugin,
                                           const Connection& connection,
                                           const StringMap& environment, Duration limit,
                                           Reply<IssuedCredential> reply);

}  // namespace kubeio::remote
