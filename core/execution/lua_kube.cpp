#include "core/execution/lua_kube.hpp"

#include <array>
#include <set>

#include "core/execution/pod_spec.hpp"
#include "kubeio/quantity.hpp"

namespace core {
namespace {

using kubeio::Quantity;

Result<Quantity> sum(const Json& arguments) {
  Quantity total;
  for (const Json& argument : arguments) {
    const auto term = argument.is_null() ? Result<Quantity>()
                                         : kubeio::parse_quantity(kubeio::text_at(argument, ""));
    if (!term) {
      return fail({.cause = "a quantity must be a string such as 250m or 1Gi, or nil"});
    }
    total = total + *term;
  }
  return total;
}

Result<Json> resource_add(const Json& arguments) {
  return sum(arguments).map([](Quantity total) { return Json(kubeio::format_quantity(total)); });
}

Result<Json> resource_quantity(const Json& arguments) {
  const auto amount = sum(arguments);
  if (arguments.size() != 1 || !amount || amount->milli < 0) {
    return fail({.cause = "it takes one quantity that is not negative"});
  }
  return Json(static_cast<double>(amount->milli) / 1000);
}

Result<Json> requirements(const Json& arguments) {
  if (arguments.size() != 1 || !arguments[0].is_object()) {
    return fail({.cause = "it takes one pod template"});
  }
  return pod_requirements(kubeio::at(arguments[0], "spec"));
}

Result<Json> pod_dependencies_of(const Json& arguments) {
  if (arguments.size() != 2 || !arguments[0].is_object()) {
    return fail({.cause = "it takes a pod template and a namespace"});
  }
  const std::string ns = arguments[1].is_null() ? "default" : kubeio::text_at(arguments[1], "");
  std::set<Json> found;
  for (const Dependency& one : pod_dependencies(kubeio::at(arguments[0], "spec"), ns)) {
    found.insert(Json{{"apiVersion", one.api_version},
                      {"kind", one.kind},
                      {"namespace", one.ns},
                      {"name", one.name}});
  }
  return found.empty() ? Json() : Json(found);
}

constexpr auto k_functions = std::to_array<KubeFunction>({
    {"resourceAdd", resource_add},
    {"getResourceQuantity", resource_quantity},
    {"accuratePodRequirements", requirements},
    {"getPodDependencies", pod_dependencies_of},
});

}  // namespace

std::span<const KubeFunction> kube_functions() {
  return k_functions;
}

}  // namespace core
