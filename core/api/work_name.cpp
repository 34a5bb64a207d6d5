#include "core/api/work_name.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "core/api/hash.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace core {
namespace {

/// Leaves enough of a name's 253 characters for the hashes that binding and Work names end in.
constexpr std::size_t k_max_stem_length = 180;

std::string fallback_name(const TemplateRef& resource) {
  std::string stem = kubeio::lower_case(resource.name + "-" + resource.kind);
  std::replace_if(
      stem.begin(), stem.end(), [](unsigned char c) { return c > 'z' || std::isalnum(c) == 0; },
      '-');
  stem.erase(0, stem.find_first_not_of('-'));
  const std::string identity =
      fmt::format("{}/{}/{}/{}", ResourceType{resource.api_version}.group(), resource.kind,
                  resource.ns, resource.name);
  return fmt::format("{:.{}}-{:08x}{:08x}", stem, k_max_stem_length, fnv1a(identity),
                     fnv1a("/" + identity));
}

}  // namespace

ObjectRef fallback_binding_ref(const TemplateRef& resource) {
  return {resource.ns.empty() ? kinds::k_cluster_binding : kinds::k_binding, resource.ns,
          fallback_name(resource)};
}

ObjectRef fallback_work_ref(const std::string& cluster, const TemplateRef& resource) {
  return {kinds::k_work, execution_namespace(cluster), fallback_name(resource)};
}

ObjectRef work_ref(const std::string& cluster, const std::string& kind, const std::string& ns,
                   const std::string& name) {
  std::string stem = kubeio::lower_case(name);
  std::replace(stem.begin(), stem.end(), ':', '.');
  const std::string prefix = ns.empty() ? "" : ns + "-";
  return {kinds::k_work, execution_namespace(cluster),
          stem + "-" + name_hash(kubeio::lower_case(prefix + stem + "-" + kind))};
}

ObjectRef work_ref(const std::string& cluster, const TemplateRef& resource,
                   const std::string& binding_name) {
  ObjectRef usual = work_ref(cluster, resource.kind, resource.ns, resource.name);
  const bool is_fallback = !binding_name.ends_with("-" + kubeio::lower_case(resource.kind)) &&
                           binding_name == fallback_name(resource);
  return is_fallback || !kubeio::is_subdomain(usual.name) ? fallback_work_ref(cluster, resource)
                                                          : usual;
}

ObjectRef work_ref(const std::string& cluster, const Binding& binding) {
  return work_ref(cluster, binding.resource, binding.object.name());
}

}  // namespace core
