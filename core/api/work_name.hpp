#pragma once

#include <string>

#include "core/api/binding.hpp"

// Generates the names of bindings and Works, like Karmada's pkg/util/names.
//
// Karmada derives these names from the template's name and kind. For some templates the result is
// not a valid name, and two templates can get the same name because Karmada ignores case and the
// API group. Such a template gets a fallback name, which ends in a hash of the template's group,
// kind, namespace and name.
namespace core {

[[nodiscard]] ObjectRef fallback_binding_ref(const TemplateRef& resource);
[[nodiscard]] ObjectRef fallback_work_ref(const std::string& cluster, const TemplateRef& resource);

/// The name that Karmada gives to a template's Work in a cluster.
[[nodiscard]] ObjectRef work_ref(const std::string& cluster, const std::string& kind,
                                 const std::string& ns, const std::string& name);
/// The name of a template's Work in a cluster. It is the fallback name if `binding_name` is a
/// fallback name or Karmada's name is not valid. The result does not depend on the binding's
/// permanent ID, so it also finds a Work that an earlier binding left behind.
[[nodiscard]] ObjectRef work_ref(const std::string& cluster, const TemplateRef& resource,
                                 const std::string& binding_name);
[[nodiscard]] ObjectRef work_ref(const std::string& cluster, const Binding& binding);

}  // namespace core
