#pragma once

#include <optional>
#include <string>

#include "core/api/settings.hpp"
#include "core/api/work.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/interpreter/kind_interpreter.hpp"

// Creates or updates the member object for one manifest of a Work. The counterpart is Karmada's
// object watcher (pkg/util/objectwatcher).
namespace core {

/// The result of applying one manifest to the member. If `is_applied` is false and `problem` is
/// empty, the result is not known yet.
struct ApplyResult {
  Plan plan;
  bool is_applied = false;
  std::string problem;
  std::optional<Object> live;  ///< The member object, if it belongs to the Work.
  /// Describes the write that the member keeps reverting, if the member has just reverted it again.
  std::string reverted_write;
};

/// Creates the member object, or updates it if the update would change it. For a suspended Work it
/// only compares the two. A Job that has finished is not created again.
[[nodiscard]] ApplyResult apply_manifest(View& view, const Endpoint& member, const Work& work,
                                         const Object& manifest, const Interpreter& interpreter,
                                         const Guards& guards);

}  // namespace core
