#pragma once

#include <map>
#include <string>

#include "core/engine/plan/plan.hpp"

namespace core {

/// Whether a process can write to the control plane. One refused object does not count while other
/// writes succeed, unless the object is a Lease.
class WriteHealth {
 public:
  void record(const Step& step, bool succeeded, Time now);
  /// What has been failing for 10 s and still is, or an empty string.
  [[nodiscard]] std::string trouble(Time now) const;

 private:
  struct Failures {
    Time first;
    Time last;
  };

  std::map<std::string, Failures> m_failures;
};

}  // namespace core
