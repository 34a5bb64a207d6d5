#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "kubeio/pki/pki.hpp"

namespace core {

struct RenewalOptions {
  std::string cluster;
  Site member;
  std::string secret_namespace;  ///< Of the member's Secret `karmada-kubeconfig`.
  /// It is renewed once no more than this share of its life is left.
  double remaining_share = 0.2;
  Duration interval = 5min;  ///< The least time between two requests.
};

/// Stores the Secret's kubeconfig again, with the pair and the CA of `now` where it had `old`'s.
[[nodiscard]] Step store_certificate(const Site& member, const Object& secret,
                                     const std::string& key, const Connection& old,
                                     const Connection& now);

/// Keeps an agent's certificate for the control plane valid, with no restart.
///
/// The leading copy asks for a new one, and stores it in the Secret that the agent's kubeconfig
/// comes from. Every copy takes up a newer one that it finds there. A Secret for another control
/// plane or another user is left alone, and the new certificate is then kept only in memory.
class Renewal {
 public:
  /// `hub` is the connection that the agent started with.
  Renewal(Connection hub, RenewalOptions options);

  /// The standing decision. Nothing is done for credentials other than an agent's certificate.
  [[nodiscard]] Plan decide(View& view, bool leading);

 private:
  /// A request under way. Its key is nowhere else until the certificate has come.
  struct Request {
    std::string name;
    kubeio::KeyPair pair;
  };

  [[nodiscard]] std::optional<Connection> stored_in(const Observed<Object>& secret,
                                                    const kubeio::Subject& subject) const;
  [[nodiscard]] Plan request(View& view, const kubeio::Certificate& current);
  /// Uses the pair from now on, if it lasts longer than the one in use.
  bool take_up(View& view, const std::string& certificate, const kubeio::Sensitive& key);

  Connection m_hub;
  RenewalOptions m_options;
  std::optional<Request> m_request;
  Time m_next_request;
  bool m_renewed = false;
};

}  // namespace core
