#pragma once

#include <span>

#include "core/api/aliases.hpp"

// The `kube` module that Karmada offers to interpreter scripts, implemented on JSON values.
namespace core {

struct KubeFunction {
  const char* name;
  Result<Json> (*call)(const Json& arguments);
};

/// The functions of the module that a script gets from `require("kube")`.
[[nodiscard]] std::span<const KubeFunction> kube_functions();

}  // namespace core
