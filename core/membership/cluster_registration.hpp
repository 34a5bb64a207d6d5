#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/api/names.hpp"
#include "core/membership/ownership.hpp"

// Registers a member with the control plane: creates its ServiceAccounts, stores their tokens, and
// creates the Cluster. Karmada's counterparts are ObtainCredentialsFromMemberCluster and
// RegisterClusterInControllerPlane.
namespace core {

/// What a fleet file has set. On a Cluster it is a comma-separated list of fields, and on an
/// agent's Deployment it is JSON.
inline constexpr const char* k_declared_annotation = "musterctl.karmada.io/declared";

/// What to do with the member's existing objects that have the kind and name of an object that
/// would be propagated there. `--adopt` gives `Adoption::in_place`, or `Adoption::preview` with
/// `--dry-run`.
enum class Adoption { none, preview, in_place };

/// The settings with which a member is registered, like Karmada's ClusterRegisterOption. `join`
/// registers a push member, and the agent registers a pull member.
struct ClusterRegisterOptions {
  std::string name;
  SyncMode mode = SyncMode::push;
  Endpoint member;  ///< Already connected, with an administrator's permissions.
  /// The namespace for credentials, on the member and on the control plane.
  std::string ns = k_cluster_namespace;

  // How the control plane reaches the member.
  std::string api_endpoint;
  std::string proxy_url;
  std::string tls_server_name;
  bool insecure = false;
  std::string ca;        ///< If set, it is trusted instead of the CA in the member's token Secret.
  std::string extra_ca;  ///< Trusted in addition to the CA in the member's token Secret.
  /// Store no CA, because the endpoint has a publicly trusted certificate.
  bool trusts_system_roots = false;
  /// This command reaches the member through the same endpoint and proxy.
  bool uses_same_connection = false;
  /// Whether the connection settings above replace those of an existing Ready Cluster. They do not
  /// if they come only from the member's kubeconfig, because the control plane may not be able to
  /// reach the member in the same way.
  bool replaces_connection = true;

  std::string provider;
  std::string region;
  std::vector<std::string> zones;
  StringMap labels;
  StringMap annotations;
  /// These settings come from a fleet file. A field that the file set earlier, and no longer sets,
  /// is removed from the Cluster.
  bool is_declared = false;

  bool reports_credentials = true;
  bool reports_impersonator = true;
  Adoption adoption = Adoption::none;
};

/// Returns a usage error for each setting that the control plane would reject, or could not use.
[[nodiscard]] std::vector<Error> validate(const ClusterRegisterOptions& options);

struct FieldError {
  std::string field;  ///< Its path in a fleet file: `region`, `zones.0`, `labels.KEY`.
  Error error;
};

/// The errors of `validate`, each with the field that it is about.
[[nodiscard]] std::vector<FieldError> validate_fields(const ClusterRegisterOptions& options);

/// The member's and the control plane's IDs, and the Cluster if it exists already.
struct MemberIdentity {
  Attachment attachment;
  std::string member_id;
  std::optional<Cluster> cluster;

  /// Whether this Cluster is the member's: it has the member's ID, or is the same object as
  /// `cluster`.
  [[nodiscard]] bool matches(const Object& seen) const {
    return member_id_of(seen) == member_id || (cluster && cluster->object.uid() == seen.uid());
  }
};

/// The options' annotations, and the record of what a fleet file has set.
[[nodiscard]] StringMap cluster_annotations(const ClusterRegisterOptions& options);

/// Creates the Cluster, or patches an existing one to match the settings.
[[nodiscard]] Plan ensure_cluster(View& view, const ClusterRegisterOptions& options,
                                  const MemberIdentity& identity);

/// The phases that create the ServiceAccounts on the member, store their tokens on the control
/// plane, and then create the Cluster. A push member's Cluster is created only after its token has
/// been tested. `undo` runs after any failure before the Cluster exists.
[[nodiscard]] std::vector<Phase> cluster_registration_phases(const ClusterRegisterOptions& options,
                                                             const MemberIdentity& identity,
                                                             Duration timeout,
                                                             const decltype(Phase::undo)& undo);

/// The phases with which an agent registers its cluster each time it starts. They need only the
/// permissions that `register` gives to the agent.
[[nodiscard]] std::vector<Phase> agent_registration_phases(const ClusterRegisterOptions& options);

}  // namespace core
