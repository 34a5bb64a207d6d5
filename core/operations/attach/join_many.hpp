#pragma once

#include <map>
#include <set>
#include <string>

#include "core/engine/driver/driver.hpp"
#include "core/membership/cluster_registration.hpp"

namespace core {

/// What the joins of one command know of each other. Two of them may lead to one cluster, and each
/// would find it unattached.
struct Roll {
  /// Whether the control plane, and a cluster that has another name, are passed over or refused.
  bool skips_repeats = false;
  std::map<std::string, std::string> names;  ///< By ID.
  std::set<std::string> skipped;
};

/// As `join_job`, whose time starts when the job does. The roll must outlive it.
[[nodiscard]] Job fleet_join_job(const Enrolment& enrolment, Duration wait, Roll& roll);

}  // namespace core
