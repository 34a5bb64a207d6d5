#pragma once

#include <optional>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// The name that a template's binding has, or would be given.
struct FoundBinding {
  ObjectRef ref;
  std::optional<Object> object;  ///< It may be left from an earlier template of the same name.
};

/// Under Karmada's name if that is valid and no other template's, and else under the fallback name.
/// A binding keeps the fallback name when Karmada's becomes free. Never absent.
[[nodiscard]] Observed<FoundBinding> find_binding(View& view, const TemplateRef& resource,
                                                  Keep keep);

}  // namespace core
