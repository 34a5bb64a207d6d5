#include "core/helper/find_work.hpp"

#include "core/api/kinds.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"

namespace core {
namespace {

std::vector<std::string> original_of(const Object& work) {
  const std::string& name = work.annotation(k_temporary_work_annotation);
  return name.empty() ? std::vector<std::string>() : std::vector{work.ns() + "/" + name};
}

const Index k_temporary_works{"temporary works by original", original_of};

std::vector<std::string> targets_and_namespace(const Object& binding) {
  std::vector<std::string> keys;
  for (const TargetCluster& target : read_binding(binding).clusters) {
    keys.push_back(target.name + " " + binding.ns());
  }
  return keys;
}

const Index k_bindings_by_target_and_namespace{"bindings by target and namespace",
                                               targets_and_namespace};

Required<std::vector<Binding>> read_bindings_without_work(View& view, const std::string& key) {
  const auto placed =
      view.lookup(k_control_plane, {kinds::k_binding}, k_bindings_by_target_and_namespace, key);
  if (placed.is_unknown()) {
    return placed.unknown();
  }
  std::vector<Binding> found;
  for (const Object& object : *placed) {
    Binding binding = read_binding(object);
    const auto work = work_of_binding(view, binding, key.substr(0, key.find(' ')));
    if (work.is_unknown()) {
      return work.unknown();
    }
    if (work.is_absent()) {
      found.push_back(std::move(binding));
    }
  }
  return found;
}

}  // namespace

Observed<Object> work_of_binding(View& view, const Binding& binding, const std::string& cluster) {
  const ObjectRef ref = work_ref(cluster, binding);
  auto work = view.get(k_control_plane, ref, ReadMode::watch_all);
  if (!work.is_absent()) {
    return work;
  }
  const auto temporary =
      view.lookup(k_control_plane, {kinds::k_work}, k_temporary_works, ref.ns + "/" + ref.name);
  if (temporary.is_unknown()) {
    return temporary.unknown();
  }
  return temporary->empty() ? Observed<Object>(Absent()) : temporary->front();
}

std::shared_ptr<const Required<std::vector<Binding>>> bindings_without_work(
    View& view, const std::string& cluster, const std::string& ns) {
  return view.derived<read_bindings_without_work>(cluster + " " + ns);
}

}  // namespace core
