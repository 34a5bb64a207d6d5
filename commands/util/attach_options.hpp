#pragma once

#include <vector>

#include "commands/util/command.hpp"
#include "core/membership/cluster_registration.hpp"

// What `join` and `register` share.
namespace commands {

/// `own`, and after them the flags that describe the member, `--wait` and `--dry-run`.
[[nodiscard]] std::vector<Flag> attach_flags(std::vector<Flag> own,
                                             const std::string& default_wait);

[[nodiscard]] core::Enrolment read_enrolment(const Arguments& args, const std::string& name,
                                             core::SyncMode mode);

/// `--wait`, or zero in a dry run, where nothing would ever come.
[[nodiscard]] Result<kubeio::Duration> read_attach_wait(const Arguments& args);

[[nodiscard]] std::string joined_line(const std::string& name);

/// Runs the job against the member, and words the result as karmadactl does.
[[nodiscard]] Report attach(Context& context, core::Driver& driver, core::Job job,
                            const core::Enrolment& enrolment);

}  // namespace commands
