#pragma once

#include <functional>
#include <string>

#include "kubeio/meta/object.hpp"

namespace kubeio {

struct RemoteOptions {
  /// Servers record what stands before the slash as the field manager.
  std::string user_agent;
  /// For the proxy variables and for exec plugins.
  StringMap environment;
  /// Gets a line for each request, with no secret in it. Empty: nothing is logged.
  std::function<void(const std::string&)> log;
  /// Gets each distinct `Warning` header of a write's reply, once.
  std::function<void(const std::string&)> warn;
};

}  // namespace kubeio
