#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/base/sensitive.hpp"
#include "kubeio/base/time.hpp"

// Keys, certificates and certificate requests, all as PEM text.
namespace kubeio {

struct Subject {
  std::string common_name;
  std::vector<std::string> organizations;

  bool operator==(const Subject&) const = default;
};

struct Certificate {
  std::string pem;
  Subject subject;
  Time not_before;
  Time not_after;
  std::string pin;  ///< `sha256:HEX` of its public key, as kubeadm and karmadactl print it.
};

struct CertificateRequest {
  Subject subject;
  bool has_alternative_names = false;
};

/// A certificate or a request, with its private key.
struct KeyPair {
  std::string pem;
  Sensitive key;
};

/// A request for a new P-256 key.
[[nodiscard]] Result<KeyPair> make_request(const Subject& subject);
/// Fails unless the request is signed by its own key.
[[nodiscard]] Result<CertificateRequest> parse_request(std::string_view pem);
/// At least one.
[[nodiscard]] Result<std::vector<Certificate>> parse_certificates(std::string_view pem);
/// Fails unless there is a private key that can be read with no passphrase.
[[nodiscard]] Result<> check_private_key(const Sensitive& key);
/// Whether the first certificate is for this key.
[[nodiscard]] bool matches_key(std::string_view certificate, const Sensitive& key);

/// A self-signed authority with a new P-256 key.
[[nodiscard]] Result<KeyPair> make_authority(const Subject& subject, Duration life);
/// A certificate for a client or server, with a new P-256 key. `hosts` are names or IP addresses.
[[nodiscard]] Result<KeyPair> issue_certificate(const KeyPair& authority, const Subject& subject,
                                                const std::vector<std::string>& hosts,
                                                Duration life);

/// Uniformly random, from `a-z0-9`.
[[nodiscard]] std::string random_text(std::size_t length);
[[nodiscard]] std::string random_uuid();

}  // namespace kubeio
