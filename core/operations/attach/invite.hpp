#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/operations/attach/invitation_manifests.hpp"

// The logic of `invite`: attaching a pull member with access to the control plane only. karmadactl
// has no counterpart.
namespace core {

/// What an earlier run has left in the folder that the manifests are written to.
struct EarlierManifests {
  std::optional<Object> deployment;
  std::optional<Object> secret;  ///< Set only if the Secret's file is readable and not encrypted.
  bool is_secret_file_sealed = false;     ///< The user has replaced that file's content.
  bool is_listed_secret_missing = false;  ///< The kustomization lists that file, which is gone.
};

struct InviteRequest : AgentRequest {
  Connection control_plane;  ///< The caller's address and CA for the control plane.
  std::string kubectl_image = k_default_kubectl_image;
  EarlierManifests earlier;
  bool renews = false;  ///< Issue a certificate even if the member or the folder has one.
  /// Change an existing Cluster even where the flags of its deployed agent then contradict it.
  bool updates_cluster = false;
  Duration wait = 1min;
};

struct Invitation {
  Attachment attachment;
  std::vector<Json> manifests;  ///< See `invitation_manifests`.
  std::optional<Json> secret;   ///< Empty if the member, or git, has the Secret already.
  bool has_new_certificate = false;
  bool is_attached = false;  ///< The member has a Cluster already.
  std::string image;
  InvitationRecord record;
};

/// The job that creates the agent's roles and certificate, and fills in `invitation`, which must
/// outlive the job. The driver must already be connected to the control plane.
[[nodiscard]] Result<Job> invite_job(const InviteRequest& request, Invitation& invitation);

/// The job that deletes what these steps of `invite_job` have created, for when the manifests could
/// not be delivered. It does nothing if the member has a Cluster.
[[nodiscard]] Job undo_invite_job(const Invitation& invitation, const std::vector<Step>& steps);

}  // namespace core
