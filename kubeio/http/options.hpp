#pragma once

#include <functional>
#include <string>

#include "kubeio/meta/object.hpp"

// The options that apply to the clients of all API servers.
namespace kubeio {

struct RemoteOptions {
  /// API servers use the part before the slash as the field manager's name.
  std::string user_agent;
  /// The environment for the proxy and CA variables, and for exec plugins.
  StringMap environment;
  /// Receives one line for each request, without secrets. If unset, nothing is logged.
  std::function<void(const std::string&)> log;
  /// Receives each distinct warning that the server returns for a write, once.
  std::function<void(const std::string&)> warn;
};

}  // namespace kubeio
