#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/attach/invite.hpp"

// Delivers an invitation's manifests: as text, or as a kustomization in a folder.
//
// Of the folder's files, `agent.yaml` is musterctl's, and so is `secret.yaml` until the user
// encrypts it. `kustomization.yaml` and `.gitignore` are written once, and then belong to the user.
namespace commands {

/// `--update-cluster`, of the commands that invite.
[[nodiscard]] Flag update_cluster_flag();

/// All manifests as one YAML stream.
[[nodiscard]] std::string invitation_text(const core::Invitation& invitation);

/// Reads what an earlier invitation of this member has left in the folder. Refuses a folder in
/// which a file of the user's, or of another member's, would be overwritten.
[[nodiscard]] Result<core::EarlierManifests> read_invitation_folder(const std::string& folder,
                                                                    const std::string& name);

/// Writes each file that differs, unless this is a dry run, and returns the paths of those files.
/// `outcome` is that of the invitation's job. If a file cannot be written, it gets the error, and
/// what the job has created is deleted again.
std::vector<std::string> write_invitation_folder(Context& context, const std::string& folder,
                                                 const core::Invitation& invitation,
                                                 core::Outcome& outcome);

/// A line of the report for each of those paths.
[[nodiscard]] std::vector<std::string> written_lines(const Arguments& args,
                                                     std::vector<std::string> paths);

}  // namespace commands
