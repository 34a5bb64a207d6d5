#pragma once

#include <span>

#include "core/api/aliases.hpp"

namespace core {

struct KubeFunction {
  const char* name;
  Result<Json> (*call)(const Json& arguments);
};

/// What `require("kube")` gives to a script.
[[nodiscard]] std::span<const KubeFunction> kube_functions();

}  // namespace core
