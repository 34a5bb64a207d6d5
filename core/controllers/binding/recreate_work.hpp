#pragma once

#include <optional>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// A terminating Work cannot be made live again, only released and made anew. In between nothing
// would record its object, which could then be left behind. So a suspended copy stands in for it:
// create the stand-in, release the Work, make the Work again, release and delete the stand-in.
namespace core {

/// One binding's Works in one cluster.
struct Copies {
  std::optional<Object> work;
  std::optional<Object> stand_in;
};

/// The next write of a rescue, where the binding wants a Work that is terminating or has a
/// stand-in. A Work that is gone is made again as it was.
[[nodiscard]] std::optional<Step> next_rescue_step(const Copies& copies);

}  // namespace core
