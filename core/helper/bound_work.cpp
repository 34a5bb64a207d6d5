#include "core/helper/bound_work.hpp"

#include "core/api/kinds.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"

namespace core {
namespace {

std::vector<std::string> original_of(const Object& work) {
  const std::string& name = work.annotation(k_stand_in_annotation);
  return name.empty() ? std::vector<std::string>() : std::vector{work.ns() + "/" + name};
}

const Index k_temporary_works{"temporary works by original", original_of};

}  // namespace

Observed<Object> work_of_binding(View& view, const Binding& binding, const std::string& cluster) {
  const ObjectRef ref = work_ref(cluster, binding);
  auto work = view.get(k_hub, ref, Keep::kind);
  if (!work.is_absent()) {
    return work;
  }
  const auto temporary =
      view.lookup(k_hub, {kinds::k_work}, k_temporary_works, ref.ns + "/" + ref.name);
  if (temporary.is_unknown()) {
    return temporary.unknown();
  }
  return temporary->empty() ? Observed<Object>(Absent()) : temporary->front();
}

}  // namespace core
