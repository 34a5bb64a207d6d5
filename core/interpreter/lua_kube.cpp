#include "core/interpreter/lua_kube.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <map>

#include "core/interpreter/pod_spec.hpp"
#include "kubeio/meta/quantity.hpp"

namespace core {
namespace {

using kubeio::Quantity;

Result<Quantity> sum(const Json& arguments) {
  Quantity total;
  for (const Json& argument : arguments) {
    const auto term =
        argument.is_null() ? Result<Quantity>() : kubeio::parse_quantity(text_at(argument, ""));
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

/// Converts a quantity to a double with Go's rounding. Go multiplies the digits by a power of ten,
/// so that `700m` is 0.7000000000000001.
double approximate_as_go(std::string text, Quantity amount) {
  const auto suffix = std::string_view("mun").find(text.empty() ? ' ' : text.back());
  std::size_t decimals = 0;
  if (suffix != std::string_view::npos) {
    decimals = 3 * (suffix + 1);
    text.pop_back();
  }
  constexpr std::size_t k_exact_length = 18;
  if (text.size() > k_exact_length || text.find_first_not_of("+.0123456789") != std::string::npos) {
    return static_cast<double>(amount.milli) / 1000;
  }
  if (const auto dot = text.find('.'); dot != std::string::npos) {
    decimals += text.erase(dot, 1).size() - dot;
  }
  return std::strtod(text.c_str(), nullptr) * (1 / std::pow(10.0, static_cast<double>(decimals)));
}

Result<Json> resource_quantity(const Json& arguments) {
  const auto amount = sum(arguments);
  if (arguments.size() != 1 || !amount || amount->milli < 0) {
    return fail({.cause = "it takes one quantity that is not negative"});
  }
  return Json(approximate_as_go(arguments[0].text(), *amount));
}

Result<Json> requirements(const Json& arguments) {
  if (arguments.size() != 1 || !arguments[0].is_object()) {
    return fail({.cause = "it takes one pod template"});
  }
  return pod_requirements(at(arguments[0], "spec"));
}

Result<Json> pod_dependencies_of(const Json& arguments) {
  if (arguments.size() != 2 || !arguments[0].is_object()) {
    return fail({.cause = "it takes a pod template and a namespace"});
  }
  const Json& given = arguments[1];
  const std::string ns = given.is_number() ? kubeio::to_text(given) : given.text();
  // The map removes duplicates, and sorts the kinds in Karmada's order.
  constexpr std::array k_kinds{"ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim"};
  std::map<std::pair<std::ptrdiff_t, std::string>, Json> found;
  for (const Dependency& one :
       pod_dependencies(at(arguments[0], "spec"), given.is_null() ? "default" : ns)) {
    found[{std::find(k_kinds.begin(), k_kinds.end(), one.kind) - k_kinds.begin(), one.name}] = {
        {"apiVersion", one.api_version},
        {"kind", one.kind},
        {"namespace", one.ns},
        {"name", one.name}};
  }
  Json list;  // As in Karmada, the result is nil if there are no dependencies.
  for (const auto& [place, dependency] : found) {
    list.push_back(dependency);
  }
  return list;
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
