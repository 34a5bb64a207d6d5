#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/base/sensitive.hpp"
#include "kubeio/base/time.hpp"

// Creates and parses private keys, certificates and certificate signing requests (CSRs), all as PEM
// text. Also generates random names.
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
  /// The hash of the public key, as `sha256:HEX`. This is the value that kubeadm and karmadactl
  /// take in `--discovery-token-ca-cert-hash`.
  std::string pin;
};

struct CertificateRequest {
  Subject subject;
  bool has_alternative_names = false;
};

/// A certificate or a CSR, with its private key.
struct KeyPair {
  std::string pem;
  Sensitive key;
};

/// Generates a P-256 key and a CSR for it.
[[nodiscard]] Result<KeyPair> make_csr(const Subject& subject);
/// Parses a CSR. Fails unless the CSR is signed by its own key.
[[nodiscard]] Result<CertificateRequest> parse_csr(std::string_view pem);
/// Parses a PEM bundle. Fails if it has no certificate, or if any certificate is damaged.
[[nodiscard]] Result<std::vector<Certificate>> parse_certificates(std::string_view pem);
/// Fails unless `key` holds a private key that can be read without a passphrase.
[[nodiscard]] Result<> check_private_key(const Sensitive& key);
/// Whether the first certificate is for this key.
[[nodiscard]] bool matches_key(std::string_view certificate, const Sensitive& key);

/// Generates a P-256 key and a self-signed CA certificate for it.
[[nodiscard]] Result<KeyPair> make_ca(const Subject& subject, Duration life);
/// Generates a P-256 key, and a certificate for it that is valid for both client and server
/// authentication. `hosts` are DNS names or IP addresses.
[[nodiscard]] Result<KeyPair> issue_certificate(const KeyPair& authority, const Subject& subject,
                                                const std::vector<std::string>& hosts,
                                                Duration life);

/// Returns uniformly random characters from `a-z0-9`.
[[nodiscard]] std::string random_text(std::size_t length);
[[nodiscard]] std::string random_uuid();

}  // namespace kubeio
