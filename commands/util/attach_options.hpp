#pragma once

#include <vector>

#include "commands/util/command.hpp"
#include "core/membership/cluster_registration.hpp"

// The flags and the reporting that `join`, `register` and `invite` share.
namespace commands {

/// Returns the command's `own` flags, followed by the flags that describe the member.
[[nodiscard]] std::vector<Flag> member_flags(std::vector<Flag> own);
/// Like `member_flags`, followed by `--adopt`, `--wait` and `--dry-run`.
[[nodiscard]] std::vector<Flag> attach_flags(std::vector<Flag> own,
                                             const std::string& default_wait);

[[nodiscard]] Flag cluster_api_endpoint_flag();

/// Reads the flags of `member_flags`, except `--label`.
[[nodiscard]] core::ClusterRegisterOptions read_member_options(const Arguments& args,
                                                               const std::string& name,
                                                               core::SyncMode mode);
[[nodiscard]] Result<> read_label_flag(const Arguments& args, kubeio::StringMap& labels);
/// Like `read_member_options`, and reads `--adopt` too.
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
