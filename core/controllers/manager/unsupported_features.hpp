#pragma once

#include "core/engine/plan/plan.hpp"

namespace core {

/// Looks through the control plane for all that Karmada would act on and the core would not, and
/// compiles every script. Each finding is a refusal, or only a note if it is `allowed`. A read that
/// fails is a failure.
[[nodiscard]] Stage find_unsupported(bool allowed);

}  // namespace core
