#pragma once

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/helper/binding_template.hpp"

namespace core {

/// Claims the templates of one type for their policies, and keeps their bindings up to date. A
/// binding goes with its template through the garbage collector, so that no failed read removes it.
[[nodiscard]] Controller template_controller(const ResourceType& type);

/// What to do when the rule for a kind has no answer: wait, and say why if it is not just unread.
[[nodiscard]] Plan unanswered(View& view, const ResourceType& type, const Object& about,
                              const Unknown& unknown);

/// A new binding for the template: the one that its Works have saved, or else one with no
/// placement. Never absent.
[[nodiscard]] Observed<Object> new_binding(View& view, const Object& resource_template,
                                           const ObjectRef& ref);

}  // namespace core
