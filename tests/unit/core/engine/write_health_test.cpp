#include "core/engine/driver/write_health.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"

using namespace core;

TEST_CASE("F3: a process is not ready while its writes keep failing") {
  const Step renewal{k_control_plane, {.ref = {kinds::k_lease, "ns", "leader"}}};
  const Step other{k_control_plane, {.ref = {kinds::k_work, "ns", "web"}}};
  const Time start;
  WriteHealth health;

  SUBCASE("failed writes to a Lease count even while other writes succeed") {
    health.record(renewal, false, start);
    CHECK(health.problem(start + 15s).empty());
    health.record(other, true, start + 5s);
    health.record(renewal, false, start + 10s);
    CHECK(health.problem(start + 10s) == "writes to Lease ns/leader keep failing");
    health.record(renewal, true, start + 11s);
    CHECK(health.problem(start + 11s).empty());
  }
  SUBCASE("failed writes to any other object count only while no write succeeds") {
    health.record(other, false, start);
    health.record(renewal, true, start + 5s);
    health.record(other, false, start + 10s);
    CHECK(health.problem(start + 10s).empty());
    health.record(other, false, start + 20s);
    CHECK(health.problem(start + 20s) == "writes to the control plane keep failing");
    CHECK(health.problem(start + 1min).empty());
  }
}
