#pragma once

#include <optional>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Recreates a terminating Work that its binding wants again, without deleting the member object.
//
// A deletion cannot be undone, so the Work's finalizer is removed and the Work is created again. If
// the process crashed in between, no Work would track the member object, which could then be left
// behind. A temporary Work, suspended and named `rescue-<uid>`, covers that gap. The steps are:
// - create the temporary Work;
// - remove the finalizer of the terminating Work;
// - create the Work again;
// - remove the finalizer of the temporary Work, and delete the temporary Work.
namespace core {

/// One binding's Work for one cluster, and the temporary Work that exists while it is recreated.
struct WorkPair {
  std::optional<Object> work;
  std::optional<Object> temporary_work;
};

/// The next step in recreating a Work that the binding wants. Returns `nullopt` if there is nothing
/// to do now. A Work that is already gone is recreated from the temporary Work, with its old spec.
[[nodiscard]] std::optional<Step> next_recreation_step(const WorkPair& work_pair);

}  // namespace core
