#pragma once

#include <vector>

#include "commands/util/command.hpp"
#include "core/membership/cluster_registration.hpp"

// The flags and the reporting that `join` and `register` share.
namespace commands {

/// Returns the command's `own` flags, followed by the flags that describe the member, `--adopt`,
/// `--wait` and `--dry-run`.
[[nodiscard]] std::vector<Flag> attach_flags(std::vector<Flag> own,
                                             const std::string& default_wait);

[[nodiscard]] Flag cluster_api_endpoint_flag();

[[nodiscard]] core::ClusterRegisterOptions read_register_options(const Arguments& args,
                                                                 const std::string& name,
                                                                 core::SyncMode mode);

/// Returns `--wait`, or zero in a dry run, where the member would never become Ready.
[[nodiscard]] Result<kubeio::Duration> read_attach_wait(const Arguments& args);

/// karmadactl's success message, which scripts search for.
[[nodiscard]] std::string joined_line(const std::string& name);

/// Runs the job that attaches the member, and reports success in karmadactl's words.
[[nodiscard]] Report attach(Context& context, core::Job job,
                            const core::ClusterRegisterOptions& cluster_options);

}  // namespace commands
