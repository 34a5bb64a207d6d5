#pragma once

#include "core/api/binding.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/removal/verdict.hpp"

namespace core {

/// Deletes the Work, with an Event that gives the reason. The Event is on the binding, or on the
/// Work's Cluster if the binding is terminating or null.
[[nodiscard]] Plan delete_work(View& view, const Object& work, const Binding* binding,
                               const removal::Verdict& verdict, const Guards& guards);

}  // namespace core
