#include "core/helper/binding_template.hpp"

namespace core {

Observed<Object> template_of(View& view, const Binding& binding) {
  const TemplateRef& resource = binding.resource;
  const auto type = view.type_of(k_hub, resource.api_version, resource.kind);
  if (!type.is_present()) {
    return type.is_unknown() ? Observed<Object>(type.unknown()) : Absent{};
  }
  auto object = view.get(k_hub, {*type, resource.ns, resource.name}, Keep::kind);
  if (object.is_present() && !resource.uid.empty() && object->uid() != resource.uid) {
    return Absent{};
  }
  return object;
}

}  // namespace core
