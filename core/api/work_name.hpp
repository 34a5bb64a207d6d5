#pragma once

#include <string>

#include "core/api/binding.hpp"

// Karmada names a binding and a Work after the template's name and kind. For some templates that
// name is not valid, and two templates can share one: Karmada ignores case and the API group. Such
// a template gets a fallback name, which ends in a hash of its group, kind, namespace and name.
namespace core {

[[nodiscard]] ObjectRef fallback_binding_ref(const TemplateRef& resource);
[[nodiscard]] ObjectRef fallback_work_ref(const std::string& cluster, const TemplateRef& resource);

/// Karmada's name for the Work of a template in a cluster.
[[nodiscard]] ObjectRef work_ref(const std::string& cluster, const std::string& kind,
                                 const std::string& ns, const std::string& name);
/// The Work of the template whose binding has this name. It does not depend on the binding's ID, so
/// it also finds a Work that an earlier binding has left.
[[nodiscard]] ObjectRef work_ref(const std::string& cluster, const TemplateRef& resource,
                                 const std::string& binding_name);
[[nodiscard]] ObjectRef work_ref(const std::string& cluster, const Binding& binding);

}  // namespace core
