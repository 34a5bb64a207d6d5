#pragma once

#include <map>
#include <string>

#include "core/engine/plan/plan.hpp"

// Tracks failing writes for the readiness endpoint.
namespace core {

/// Tracks whether this process can write to the control plane. Failures for one object are ignored
/// while other writes succeed, unless that object is a Lease.
class WriteHealth {
 public:
  void record(const Step& step, bool succeeded, Time now);
  /// Describes the writes that have been failing for at least 10 s, or returns an empty string.
  [[nodiscard]] std::string problem(Time now) const;

 private:
  struct Failures {
    Time first;
    Time last;
  };

  std::map<std::string, Failures> m_failures;
};

}  // namespace core
