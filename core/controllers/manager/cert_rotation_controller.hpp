#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "kubeio/pki/pki.hpp"

// Renews an agent's client certificate for the control plane. The counterpart is karmada-agent's
// certificate rotation controller (pkg/controllers/certificate).
namespace core {

struct CertRotationOptions {
  std::string cluster;
  Endpoint member;
  /// The namespace of the Secret `karmada-kubeconfig` on the member.
  std::string secret_namespace;
  /// The certificate is renewed once no more than this fraction of its lifetime is left.
  double remaining_fraction = 0.2;
  Duration interval = 5min;  ///< The minimum time between two CSRs.
};

/// Updates the kubeconfig under `key` in the Secret, replacing the client certificate, private key
/// and CA of `old` with those of `now`.
[[nodiscard]] Step store_certificate(const Endpoint& member, const Object& secret,
                                     const std::string& key, const Connection& old,
                                     const Connection& now);

/// Keeps an agent's certificate for the control plane valid, without a restart.
///
/// The leader requests a new certificate, and stores it in the Secret that holds the agent's
/// kubeconfig. Every replica switches to a newer certificate that it finds in that Secret. If the
/// Secret is for another control plane or another user, it is left alone and the new certificate is
/// kept only in memory.
class CertRotationController {
 public:
  /// `control_plane` is the connection that the agent started with.
  CertRotationController(Connection control_plane, CertRotationOptions options);

  /// One reconcile. Only the replica for which `leading` is true requests a certificate. Does
  /// nothing if the credentials are not an agent's client certificate.
  [[nodiscard]] Plan reconcile(View& view, bool leading);

  /// The connection with the certificate that is in use now.
  [[nodiscard]] const Connection& connection() const { return m_control_plane; }

 private:
  /// A CSR in progress. Its private key exists only here until the certificate has been issued.
  struct Request {
    std::string name;
    kubeio::KeyPair pair;
  };

  /// The connection in the Secret's kubeconfig, if that is for the same server and the same
  /// subject.
  [[nodiscard]] std::optional<Connection> stored_in(const Observed<Object>& secret,
                                                    const kubeio::Subject& subject) const;
  [[nodiscard]] Plan request(View& view, const kubeio::Certificate& current);
  /// Switches to this certificate and key if they match and expire later than the current ones.
  /// Returns whether it has switched.
  bool switch_certificate(View& view, const std::string& certificate, const kubeio::Sensitive& key);

  Connection m_control_plane;
  CertRotationOptions m_options;
  std::optional<Request> m_request;
  Time m_next_request;
  bool m_renewed = false;  ///< The certificate in use has yet to be stored in the Secret.
};

}  // namespace core
