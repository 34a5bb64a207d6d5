#include "core/removal/verdict.hpp"

#include <stdexcept>

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/controllers/placement/binding_targets.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/removal/volumes.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;

TEST_CASE("no step removes a copy without a verdict that allows it") {
  const Object seen = testing::object("metadata: {namespace: n, name: x, uid: u}");
  const Endpoint member{"a", "stored"};
  const auto stays = removal::Verdict::stay(removal::Reason::volumes, "it has a volume");
  CHECK_THROWS_AS(static_cast<void>(removal::delete_work(stays, seen)), std::logic_error);
  CHECK_THROWS_AS(static_cast<void>(removal::delete_copy(stays, member, kinds::k_secret, seen)),
                  std::logic_error);
  CHECK_THROWS_AS(BindingTargets().end_eviction("a", stays), std::logic_error);
  CHECK_THROWS_AS(static_cast<void>(steps::remove(k_control_plane, kinds::k_work, seen, "")),
                  std::logic_error);
  CHECK_THROWS_AS(static_cast<void>(steps::remove(member, removal::k_claim_type, seen, "")),
                  std::logic_error);
}
