#pragma once

#include <string>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/api/names.hpp"
#include "core/membership/ownership.hpp"

namespace core {

/// What becomes of the member's objects that have the kind and name of a Work's.
enum class Adoption { none, preview, in_place };

/// A member as the control plane is to know it. `join` enrols a push member, and its agent a pull
/// one.
struct Enrolment {
  std::string name;
  SyncMode mode = SyncMode::push;
  Site member;                           ///< Connected already, with an administrator's powers.
  std::string ns = k_cluster_namespace;  ///< For credentials, on both sides.

  // How the control plane reaches the member.
  std::string endpoint;
  std::string proxy_url;
  std::string tls_server_name;
  bool insecure = false;
  std::string ca;        ///< If it is given, in place of the one that the member reports.
  std::string extra_ca;  ///< Trusted beside the one that the member reports.
  bool trusts_system_roots = false;  ///< In place of any CA, for a publicly trusted certificate.
  bool shares_route = false;         ///< This command uses the same endpoint and proxy.
  /// Whether the above replace what a Ready Cluster has. They do not when they only come from the
  /// kubeconfig at hand, whose way to the member the control plane may not share.
  bool replaces_route = true;

  std::string provider;
  std::string region;
  std::vector<std::string> zones;
  StringMap labels;
  /// It comes from a fleet file, so what that file once said of the member and no longer does goes.
  bool is_declared = false;

  bool reports_credentials = true;
  bool reports_impersonator = true;
  Adoption adoption = Adoption::none;
};

/// Usage errors for whatever the control plane would refuse, or could not use.
[[nodiscard]] std::vector<Error> validate(const Enrolment& enrolment);

struct FieldError {
  std::string field;  ///< As a fleet file has it: `region`, `zones.0`, `labels.KEY`.
  Error error;
};

/// The same errors, each with its field.
[[nodiscard]] std::vector<FieldError> validate_fields(const Enrolment& enrolment);

/// The member's and the control plane's IDs, and the Cluster if it exists already.
struct Identity {
  Attachment attachment;
  std::string member_id;
  std::optional<Cluster> cluster;
};

/// Creates the Cluster, or brings it into line with the enrolment.
[[nodiscard]] Plan provide_cluster(View& view, const Enrolment& enrolment,
                                   const Identity& identity);

/// The accounts on the member, their tokens on the control plane, and then the Cluster, which a
/// push member gets only once its token has been tried. Until the Cluster exists, a failure is
/// followed by `undo`.
[[nodiscard]] std::vector<Stage> enrolment_stages(const Enrolment& enrolment,
                                                  const Identity& identity, Duration patience,
                                                  const decltype(Stage::undo)& undo);

/// What an agent does at each start, within the permissions that `register` gives it.
[[nodiscard]] std::vector<Stage> agent_enrolment(const Enrolment& enrolment);

}  // namespace core
