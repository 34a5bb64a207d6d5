#include "core/controllers/cluster/resource_summary.hpp"

#include <algorithm>
#include <map>

#include "core/helper/object_edit.hpp"
#include "kubeio/meta/quantity.hpp"

namespace core {
namespace {

using kubeio::Quantity;
using Amounts = std::map<std::string, Quantity>;

constexpr Quantity k_one{1000};

Quantity quantity_of(const Json& value) {
  return kubeio::parse_quantity(value.is_string() ? value.text() : kubeio::to_text(value))
      .value_or(Quantity());
}

Amounts amounts_at(const Json& json, std::string_view path) {
  Amounts amounts;
  for (const auto& [name, amount] : at(json, path).items()) {
    amounts[name] = quantity_of(amount);
  }
  return amounts;
}

void add(Amounts& sum, const Amounts& more) {
  for (const auto& [name, amount] : more) {
    sum[name] = sum[name] + amount;
  }
}

/// A pod's resource requests. Init containers run one at a time before the other containers, so
/// only the largest init container counts, and only if it requests more than the others together.
Amounts requests_of(const Object& pod) {
  Amounts requests{{"pods", k_one}};
  for (const Json* container : items_at(pod.json(), "spec.containers")) {
    add(requests, amounts_at(*container, "resources.requests"));
  }
  for (const Json* container : items_at(pod.json(), "spec.initContainers")) {
    for (const auto& [name, amount] : amounts_at(*container, "resources.requests")) {
      requests[name] = std::max(requests[name], amount);
    }
  }
  add(requests, amounts_at(pod.json(), "spec.overhead"));
  return requests;
}

void write_requests(Json& summary, const char* field, const Amounts& requests) {
  for (auto [name, amount] : requests) {
    const bool bytes =
        name == "memory" || name == "ephemeral-storage" || name.starts_with("hugepages-");
    // Use the canonical format. Karmada's API server would store 1000000000 as 1G, and a status
    // that reads back differently would be written again and again.
    const bool is_binary = bytes && (amount.milli / 1000) % 1024 == 0;
    amount.format = is_binary ? Quantity::Format::binary : Quantity::Format::decimal;
    if (amount.milli > 0) {
      summary[field][name] = kubeio::format_quantity(amount);
    }
  }
}

/// Builds `allocatableModelings`. Each node counts in the highest grade for which the node's free
/// resources reach every minimum.
Json count_by_grade(const std::vector<const Json*>& models, const Objects& nodes,
                    std::map<std::string, Amounts> used_by_node) {
  std::vector<int> counts(models.size());
  for (const Object& node : nodes) {
    Amounts free = amounts_at(node.json(), "status.allocatable");
    const Amounts& used = used_by_node[node.name()];
    for (const auto& [name, amount] : used) {
      free[name].milli -= amount.milli;
    }
    if (!used.empty() && free["pods"].milli <= 0) {
      continue;
    }
    for (std::size_t grade = models.size(); grade-- > 0;) {
      const auto ranges = items_at(*models[grade], "ranges");
      if (std::all_of(ranges.begin(), ranges.end(), [&](const Json* range) {
            return quantity_of(at(*range, "min")) <= free[text_at(*range, "name")];
          })) {
        ++counts[grade];
        break;
      }
    }
  }
  Json list = Json::array();
  for (std::size_t i = 0; i < models.size(); ++i) {
    list.push_back({{"grade", integer_at(*models[i], "grade")}, {"count", counts[i]}});
  }
  return list;
}

}  // namespace

Json summarise_nodes(const Objects& nodes) {
  const auto ready = std::count_if(nodes.begin(), nodes.end(), [](const Object& node) {
    return is_condition_true(node, "Ready");
  });
  // Omit zero counts, as Karmada's API server does. A status that reads back differently would be
  // written again and again.
  Json summary = Json::object();
  set_field(summary, "totalNum", nodes.size());
  set_field(summary, "readyNum", ready);
  return summary;
}

Json summarise_resources(const Cluster& cluster, const Objects& nodes, const Objects& pods) {
  Amounts allocatable;
  for (const Object& node : nodes) {
    add(allocatable, amounts_at(node.json(), "status.allocatable"));
  }
  Amounts allocating;
  Amounts allocated;
  std::map<std::string, Amounts> used_by_node;
  for (const Object& pod : pods) {
    const std::string& phase = pod.text("status.phase");
    if (phase == "Succeeded" || phase == "Failed") {
      continue;
    }
    const std::string& node = pod.text("spec.nodeName");
    const Amounts requests = requests_of(pod);
    add(node.empty() ? allocating : allocated, requests);
    add(used_by_node[node], requests);
  }

  Json summary = Json::object();
  for (const auto& [name, amount] : allocatable) {
    summary["allocatable"][name] = kubeio::format_quantity(amount);
  }
  write_requests(summary, "allocating", allocating);
  write_requests(summary, "allocated", allocated);
  if (const auto models = items_at(cluster.object.json(), "spec.resourceModels"); !models.empty()) {
    summary["allocatableModelings"] = count_by_grade(models, nodes, std::move(used_by_node));
  }
  return summary;
}

}  // namespace core
