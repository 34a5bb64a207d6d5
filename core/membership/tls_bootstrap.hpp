#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/membership/ownership.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"
#include "kubeio/pki/pki.hpp"

// TLS bootstrap for `register`, as in kubeadm and `karmadactl register`: verifies the control plane
// with a bootstrap token, and then uses the token to request client certificates.
namespace core {

inline constexpr const char* k_generator_user = "system:karmada:agent:rbac-generator";
inline constexpr const char* k_generator_request_prefix = "agent-rbac-generator-";

/// How to find and verify the control plane: the arguments of a register command.
struct BootstrapDiscovery {
  std::string server;  ///< Used for every request, whatever `cluster-info` advertises.
  kubeio::BootstrapToken token;
  /// Hashes of the trusted CAs. If there are none, the token's signature alone is trusted.
  std::vector<std::string> pins;
};

/// Verifies the control plane by its signed `cluster-info`, and only then sends it the token.
/// Returns the verified connection without credentials, and connects the endpoint of `desired_csr`.
/// If `cluster-info` has no signature for the token, this waits until `signature_deadline`, because
/// the signature is added a moment after a token is created.
std::optional<Connection> verify_control_plane(View& view, Plan& plan,
                                               const BootstrapDiscovery& discovery,
                                               Time signature_deadline);

/// A private key and its certificate request, with the settings for the CertificateSigningRequest.
struct CsrRequest {
  std::string name;
  kubeio::KeyPair request;
  Duration life;
  std::string reason;

  /// Returns the connection with this request's key, and with the certificate issued for that key.
  [[nodiscard]] Connection with_certificate(Connection connection, const std::string& pem) const {
    connection.client_certificate = pem;
    connection.client_key = request.key;
    return connection;
  }
};

/// Generates a key and a certificate request. The name is `prefix` followed by five random
/// characters.
[[nodiscard]] Result<CsrRequest> make_csr_request(const std::string& prefix,
                                                  const std::string& user, Duration life,
                                                  std::string reason);

/// The spec of a CertificateSigningRequest for a client certificate.
[[nodiscard]] Json csr_spec(const std::string& pem, Duration life);
/// The CertificateSigningRequest object, to be created with the bootstrap token.
[[nodiscard]] DesiredObject desired_csr(const CsrRequest& csr);
/// The same object, to be created with the credentials of `requester`.
[[nodiscard]] DesiredObject desired_csr(const CsrRequest& csr, const Endpoint& requester);

/// Creates the CertificateSigningRequest, and returns the certificate once it is approved and
/// signed.
std::optional<std::string> obtain_certificate(View& view, Plan& plan, const DesiredObject& request,
                                              const Attachment& attachment);

/// Like `obtain_certificate`. If the user may approve CSRs, this also approves the request, since
/// the controller that would do so may be down.
std::optional<std::string> obtain_approved_certificate(View& view, Plan& plan,
                                                       const DesiredObject& request,
                                                       const Attachment& attachment);

/// Whether the two connections trust at least one common CA, which indicates that they lead to the
/// same control plane.
[[nodiscard]] bool trust_same_ca(const Connection& one, const Connection& other);

/// Whether this CertificateSigningRequest was created for the cluster by musterctl's or
/// karmadactl's `register`, or by the agent's certificate rotation.
[[nodiscard]] bool is_csr_for_cluster(const Object& request, const std::string& cluster);

}  // namespace core
