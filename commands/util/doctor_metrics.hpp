#pragma once

#include <string>

#include "commands/util/command.hpp"
#include "core/operations/doctor/doctor.hpp"

// The metrics that `doctor -o prometheus`, `guard` and `reconcile --watch` share.
namespace commands {

/// Formats one run of the checks, which ended at `ended`. A run that has failed has no findings and
/// no expiries, and `musterctl_doctor_success` says so.
[[nodiscard]] std::string doctor_metrics(const Result<core::Diagnosis>& diagnosis,
                                         kubeio::Time ended);

}  // namespace commands
