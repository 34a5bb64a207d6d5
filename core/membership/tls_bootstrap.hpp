#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/membership/ownership.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"
#include "kubeio/pki/pki.hpp"

// From a bootstrap token to certificates: all that `register` has of the control plane.
namespace core {

inline const Site k_hub_by_token{k_hub.cluster, "token"};
inline constexpr const char* k_generator_user = "system:karmada:agent:rbac-generator";
inline constexpr const char* k_generator_request_prefix = "agent-rbac-generator-";

struct Invitation {
  std::string server;  ///< Used for every request, whatever `cluster-info` advertises.
  kubeio::BootstrapToken token;
  std::vector<std::string> pins;  ///< Empty: the token's signature alone is trusted.
};

/// Proves the control plane by its signed `cluster-info`, and only then shows it the token. Gives
/// the verified connection without credentials, and connects `k_hub_by_token`. An unsigned token is
/// waited for until `patient_until`, since a new one is signed a moment after it is made.
std::optional<Connection> accept_invitation(View& view, Plan& plan, const Invitation& invitation,
                                            Time patient_until);

struct CertificateOrder {
  std::string name;
  kubeio::KeyPair request;
  Duration life;
  std::string reason;
};

/// A new key and a request for it, under `prefix` and five random characters.
[[nodiscard]] Result<CertificateOrder> order_certificate(const std::string& prefix,
                                                         const std::string& user, Duration life,
                                                         std::string reason);

[[nodiscard]] Need request_for(const CertificateOrder& order);

/// Sends the request with the token, and gives the certificate once it is approved and signed.
std::optional<std::string> obtain_certificate(View& view, Plan& plan, const Need& request,
                                              const Attachment& attachment);

/// Whether both trust some one CA, which is the sign that they lead to one control plane.
[[nodiscard]] bool share_an_authority(const Connection& one, const Connection& other);

/// Whether `register`, ours or upstream's, or the agent's rotation made this request for the
/// cluster.
[[nodiscard]] bool is_request_for(const Object& request, const std::string& cluster);

}  // namespace core
