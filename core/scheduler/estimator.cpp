// Estimates how many more replicas fit on a cluster, from the Cluster's status. Karmada's
// counterpart is its general estimator.

#include <algorithm>
#include <limits>
#include <map>

#include "core/scheduler/candidate.hpp"
#include "kubeio/meta/quantity.hpp"

namespace core {
namespace {

using Milli = kubeio::Quantity::Milli;
using Amounts = std::map<std::string, Milli>;

constexpr Milli k_pods_per_node = 110;

Milli amount(const std::string& text) {
  return kubeio::parse_quantity(text).value_or(kubeio::Quantity()).milli;
}

Amounts amounts_at(const Json& json, std::string_view path) {
  Amounts amounts;
  for (const auto& [name, text] : kubeio::map_at(json, path)) {
    amounts[name] = amount(text);
  }
  return amounts;
}

/// CPU is counted in thousandths, and everything else in whole units, rounded up.
Milli units(const std::string& resource, Milli milli) {
  return resource == "cpu" ? milli : (milli + 999) / 1000;
}

/// How many replicas with this request fit into `free`, up to `most`.
Milli fitting(Amounts free, const Amounts& request, Milli most) {
  for (const auto& [resource, needed] : request) {
    if (needed > 0) {
      most = std::min(most, units(resource, free[resource]) / units(resource, needed));
    }
  }
  return std::max<Milli>(most, 0);
}

/// How many replicas fit according to the resource models. Each node is assumed to have the minimum
/// resources of its grade.
Milli fitting_in_grades(const Json& cluster, const Amounts& request) {
  Milli total = 0;
  for (const Json* model : items_at(cluster, "spec.resourceModels")) {
    Amounts node;
    for (const Json* range : items_at(*model, "ranges")) {
      node[text_at(*range, "name")] = amount(text_at(*range, "min"));
    }
    for (const Json* nodes : items_at(cluster, "status.resourceSummary.allocatableModelings")) {
      if (integer_at(*nodes, "grade") == integer_at(*model, "grade")) {
        total += fitting(node, request, k_pods_per_node) * integer_at(*nodes, "count");
      }
    }
  }
  return total;
}

}  // namespace

std::int64_t estimate_available_replicas(const Cluster& cluster,
                                         const std::optional<Object>& requirements) {
  const Json& json = cluster.object.json();
  const Json& summary = at(json, "status.resourceSummary");
  Amounts free = amounts_at(summary, "allocatable");
  for (const char* part : {"allocated", "allocating"}) {
    for (const auto& [resource, taken] : amounts_at(summary, part)) {
      free[resource] -= taken;
    }
  }
  Milli available_replicas = units("pods", free["pods"]);
  if (requirements) {
    const Amounts request = amounts_at(requirements->json(), "resourceRequest");
    const bool graded = !items_at(summary, "allocatableModelings").empty() &&
                        !items_at(json, "spec.resourceModels").empty();
    available_replicas = graded ? std::min(available_replicas, fitting_in_grades(json, request))
                                : fitting(free, request, available_replicas);
  }
  return static_cast<std::int64_t>(
      std::clamp<Milli>(available_replicas, 0, std::numeric_limits<std::int32_t>::max()));
}

}  // namespace core
