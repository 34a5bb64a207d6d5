#pragma once

#include <optional>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

// Finds the binding of a resource template or of a Work.
namespace core {

/// The name that a template's binding has or would get, and the binding if it exists.
struct FoundBinding {
  ObjectRef ref;
  /// The binding may be left over from an earlier template with the same name.
  std::optional<Object> object;
};

/// Looks for the binding under the name that Karmada would give it. If that name is not valid or
/// belongs to another template's binding, the fallback name is used (see core/api/work_name.hpp). A
/// binding keeps its fallback name even after Karmada's name becomes free.
[[nodiscard]] Required<FoundBinding> find_binding(View& view, const TemplateRef& resource,
                                                  ReadMode read_mode);

/// Reads the binding that the Work's annotations name. The result is absent if they name none.
[[nodiscard]] Observed<Object> binding_of_work(View& view, const Object& work, ReadMode read_mode);

}  // namespace core
