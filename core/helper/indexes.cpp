#include "core/helper/indexes.hpp"

#include <set>

#include "core/api/binding.hpp"
#include "core/api/names.hpp"

namespace core {
namespace {

std::vector<std::string> clusters_named(const Object& object) {
  const Binding binding = read_binding(object);
  std::set<std::string> names;
  for (const TargetCluster& target : binding.destinations()) {
    names.insert(target.name);
  }
  for (const TargetCluster& held : binding.advance_holds) {
    names.insert(held.name);
  }
  for (const EvictionTask& task : binding.evictions) {
    names.insert(task.cluster);
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> binding_ids(const Object& work) {
  std::vector<std::string> ids{work.label(k_binding_id_label),
                               work.label(k_cluster_binding_id_label)};
  std::erase(ids, "");
  return work.ns().starts_with(k_execution_prefix) ? ids : std::vector<std::string>();
}

std::vector<std::string> claimant_keys(const Object& object) {
  const auto policy = claiming_policy(object);
  return policy ? std::vector{describe(*policy)} : std::vector<std::string>();
}

}  // namespace

const Index k_by_claimant{"objects by claimant", claimant_keys};
const Index k_bindings_by_cluster{"bindings by cluster", clusters_named};
const Index k_works_by_binding{"works by binding", binding_ids};

}  // namespace core
