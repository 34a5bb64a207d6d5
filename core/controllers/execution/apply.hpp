#pragma once

#include <optional>
#include <string>

#include "core/api/settings.hpp"
#include "core/api/work.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/interpreter/rule.hpp"

namespace core {

/// How one manifest stands on the member. With neither `is_applied` nor a problem, it is too early
/// to say.
struct Application {
  Plan plan;
  bool is_applied = false;
  std::string problem;
  std::optional<Object> live;  ///< The object, if it is the Work's.
  std::string contest;         ///< What the member keeps undoing, if it has just done so again.
};

/// Creates the object, or updates it if that would change it. For a suspended Work it only looks.
/// A Job that has finished is not created again.
[[nodiscard]] Application apply_manifest(View& view, const Site& member, const Work& work,
                                         const Object& manifest, const Rule& rule,
                                         const Guards& guards);

}  // namespace core
