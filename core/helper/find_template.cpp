#include "core/helper/find_template.hpp"

#include <fmt/core.h>

#include "core/helper/served_type.hpp"

namespace core {
namespace {

/// Reads a template whose kind is not in discovery and has no CRD.
Observed<Object> find_unlisted_template(View& view, const TemplateRef& resource) {
  const ResourceType type = guess_type(resource.api_version, resource.kind, !resource.ns.empty());
  auto object = view.get(k_control_plane, {type, resource.ns, resource.name}, ReadMode::watch_all);
  if (!object.is_unknown() || !is_unserved(object.unknown())) {
    return object;
  }
  // Custom resources are deleted with their CRD, but objects of a disabled built-in API stay in
  // etcd.
  return is_built_in_group(type.group()) ? Observed<Object>(unserved_template(resource)) : Absent();
}

}  // namespace

Unknown unserved_template(const TemplateRef& resource) {
  return {{.cluster = k_control_plane.cluster,
           .cause = fmt::format("no version of {} ({}) is served, so the template cannot be read",
                                resource.kind, resource.api_version)}};
}

Observed<Object> find_template(View& view, const TemplateRef& resource) {
  const auto type =
      find_type(view, k_control_plane, resource.api_version, resource.kind, ReadMode::watch_all);
  if (type.is_unknown()) {
    return type.unknown();
  }
  auto object = type.is_present() ? view.get(k_control_plane, {*type, resource.ns, resource.name},
                                             ReadMode::watch_all)
                                  : find_unlisted_template(view, resource);
  if (object.is_unknown() && is_unserved(object.unknown())) {
    rediscover(view, k_control_plane);
  }
  if (object.is_present() && !resource.uid.empty() && object->uid() != resource.uid) {
    return Absent();
  }
  return object;
}

Observed<Object> template_of(View& view, const Binding& binding) {
  const TemplateRef& resource = binding.resource;
  auto object = find_template(view, resource);
  if (object.is_present() &&
      !view.type_of(k_control_plane, resource.api_version, resource.kind).is_present()) {
    return Unknown{
        {.cluster = k_control_plane.cluster,
         .object = describe(binding.ref()),
         .cause = fmt::format("its template has the kind {} in {}, which discovery does not list",
                              resource.kind, resource.api_version),
         .next = "make its policy select a version that is served"}};
  }
  return object;
}

}  // namespace core
