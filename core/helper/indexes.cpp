#include "core/helper/indexes.hpp"

#include <set>

#include "core/api/binding.hpp"

namespace core {
namespace {

std::vector<std::string> clusters_named(const Object& object) {
  const Binding binding = read_binding(object);
  std::set<std::string> names;
  for (const TargetCluster& target : binding.destinations()) {
    names.insert(target.name);
  }
  for (const EvictionTask& task : binding.evictions) {
    names.insert(task.cluster);
  }
  return {names.begin(), names.end()};
}

}  // namespace

const Index k_bindings_by_cluster{"bindings by cluster", clusters_named};

}  // namespace core
