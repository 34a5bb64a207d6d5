#pragma once

#include <cstdint>
#include <vector>

#include "core/scheduler/scheduler.hpp"

// The scheduler's stages after filtering: measure, choose, divide.
namespace core {

/// A cluster that has passed the filters.
struct Candidate {
  const Cluster* cluster = nullptr;
  bool is_target = false;
  std::int64_t assigned = 0;
  std::int64_t room = 0;  ///< How many more replicas fit.
  bool closed = false;    ///< It keeps what it has, and takes no more.

  [[nodiscard]] std::int64_t available() const { return assigned + room; }
};

using Candidates = std::vector<Candidate>;

/// How many more replicas fit, by the cluster's resource summary and models.
[[nodiscard]] std::int64_t room_in(const Cluster& cluster,
                                   const std::optional<Object>& requirements);

/// Those that the spread constraints choose.
[[nodiscard]] Result<Candidates> spread(const Demand& demand, Candidates candidates);

/// The replicas for each, by name, leaving out any that gets none.
[[nodiscard]] Result<std::vector<Target>> divide(const Demand& demand, const Candidates& chosen);

}  // namespace core
