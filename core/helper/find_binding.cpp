#include "core/helper/find_binding.hpp"

#include "core/api/work_name.hpp"
#include "kubeio/meta/validation.hpp"

namespace core {
namespace {

bool is_binding_of(const Object& binding, const TemplateRef& resource) {
  return is_same_template(
      resource, {binding.text("spec.resource.apiVersion"), binding.text("spec.resource.kind"),
                 binding.text("spec.resource.namespace"), binding.text("spec.resource.name"),
                 binding.text("spec.resource.uid")});
}

}  // namespace

Required<FoundBinding> find_binding(View& view, const TemplateRef& resource, ReadMode read_mode) {
  const ObjectRef usual = binding_ref(resource.kind, resource.ns, resource.name);
  const bool is_valid = kubeio::is_subdomain(usual.name);
  const auto first = is_valid ? view.get(k_control_plane, usual, read_mode) : Absent();
  if (first.is_unknown()) {
    return first.unknown();
  }
  if (first.is_present() && is_binding_of(*first, resource)) {
    return FoundBinding{usual, *first};
  }
  const ObjectRef fallback = fallback_binding_ref(resource);
  const auto second = view.get(k_control_plane, fallback, read_mode);
  if (second.is_unknown()) {
    return second.unknown();
  }
  if (second.is_present()) {
    return FoundBinding{fallback, *second};
  }
  return FoundBinding{is_valid && first.is_absent() ? usual : fallback};
}

Observed<Object> binding_of_work(View& view, const Object& work, ReadMode read_mode) {
  const auto ref = binding_named_by(work);
  return ref ? view.get(k_control_plane, *ref, read_mode) : Absent();
}

}  // namespace core
