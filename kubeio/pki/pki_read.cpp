#include <array>
#include <ctime>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include "kubeio/pki/openssl.hpp"
#include "kubeio/pki/pki.hpp"

namespace kubeio {
namespace {

using openssl::failure;
using openssl::Owned;
using openssl::read_pem;
using openssl::stream_of;

Result<Subject> read_subject(const X509_NAME* name) {
  Subject subject;
  for (int i = 0; i < X509_NAME_entry_count(name); ++i) {
    const X509_NAME_ENTRY* entry = X509_NAME_get_entry(name, i);
    const int field = OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry));
    if (field != NID_commonName && field != NID_organizationName) {
      continue;
    }
    unsigned char* utf8 = nullptr;
    const int size = ASN1_STRING_to_UTF8(&utf8, X509_NAME_ENTRY_get_data(entry));
    if (size < 0) {
      return failure("its subject is not text");
    }
    std::string text(utf8, utf8 + size);
    OPENSSL_free(utf8);
    if (field == NID_commonName) {
      subject.common_name = std::move(text);  // Kubernetes uses the last common name.
    } else {
      subject.organizations.push_back(std::move(text));
    }
  }
  return subject;
}

/// Converts through text, because `parse_time` copes with the year 9999, which marks a certificate
/// that never expires.
std::optional<Time> read_time(const ASN1_TIME* time) {
  std::tm parts{};
  std::array<char, 32> text{};
  if (ASN1_TIME_to_tm(time, &parts) != 1) {
    return std::nullopt;
  }
  return parse_time({text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)});
}

/// Hashes the whole SubjectPublicKeyInfo. `X509_pubkey_digest` would hash only the key's bits.
std::optional<std::string> pin_of(const X509* certificate) {
  unsigned char* der = nullptr;
  const int size = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &der);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  const bool hashed = size > 0 && SHA256(der, size, digest.data()) != nullptr;
  OPENSSL_free(der);
  if (!hashed) {
    return std::nullopt;
  }
  return fmt::format("sha256:{:02x}", fmt::join(digest, ""));
}

/// Fails if the CSR has two lists of extensions: OpenSSL reads only the first, but a signer may
/// read both.
Result<bool> asks_for_alternative_names(X509_REQ* request) {
  const int position = X509_REQ_get_attr_by_NID(request, NID_ext_req, -1);
  if (position < 0) {
    return false;
  }
  const Owned<X509_EXTENSIONS> extensions(X509_REQ_get_extensions(request));
  if (!extensions || X509_REQ_get_attr_by_NID(request, NID_ext_req, position) >= 0) {
    return failure("the certificate request's extensions are malformed");
  }
  return X509v3_get_ext_by_NID(extensions.get(), NID_subject_alt_name, -1) >= 0;
}

}  // namespace

Result<CertificateRequest> parse_csr(std::string_view pem) {
  const auto request = read_pem(PEM_read_bio_X509_REQ, stream_of(pem));
  if (!request) {
    return failure("it holds no PEM certificate request");
  }
  EVP_PKEY* key = X509_REQ_get0_pubkey(request.get());
  if (key == nullptr || X509_REQ_verify(request.get(), key) != 1) {
    return failure("the certificate request is not signed by its own key");
  }
  const auto subject = read_subject(X509_REQ_get_subject_name(request.get()));
  const auto has_names = asks_for_alternative_names(request.get());
  if (!subject || !has_names) {
    return fail(subject ? has_names.error() : subject.error());
  }
  return CertificateRequest{.subject = *subject, .has_alternative_names = *has_names};
}

Result<std::vector<Certificate>> parse_certificates(std::string_view pem) {
  std::vector<Certificate> certificates;
  const auto damaged = [&] {
    return failure(fmt::format("certificate {} in it is damaged", certificates.size() + 1));
  };
  const auto stream = stream_of(pem);
  while (const auto certificate = read_pem(PEM_read_bio_X509, stream)) {
    const auto subject = read_subject(X509_get_subject_name(certificate.get()));
    const auto not_before = read_time(X509_get0_notBefore(certificate.get()));
    const auto not_after = read_time(X509_get0_notAfter(certificate.get()));
    const auto pin = pin_of(certificate.get());
    if (!subject || !not_before || !not_after || !pin) {
      return damaged();
    }
    certificates.push_back({.pem = openssl::write_pem(PEM_write_bio_X509, certificate.get()),
                            .subject = *subject,
                            .not_before = *not_before,
                            .not_after = *not_after,
                            .pin = *pin});
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return damaged();
  }
  if (certificates.empty()) {
    return failure("it holds no PEM certificate");
  }
  ERR_clear_error();
  return certificates;
}

Result<> check_private_key(const Sensitive& key) {
  if (read_pem(PEM_read_bio_PrivateKey, stream_of(key.reveal()))) {
    ERR_clear_error();
    return {};
  }
  const auto has = [&](const char* text) { return key.reveal().find(text) != std::string::npos; };
  if (has("BEGIN ENCRYPTED") || has("4,ENCRYPTED")) {
    return failure("the private key is encrypted with a passphrase");
  }
  return failure(has("PRIVATE KEY") ? "the private key is damaged" : "it holds no PEM private key");
}

bool matches_key(std::string_view certificate, const Sensitive& key) {
  const auto leaf = read_pem(PEM_read_bio_X509, stream_of(certificate));
  const auto private_key = read_pem(PEM_read_bio_PrivateKey, stream_of(key.reveal()));
  const bool matches =
      leaf && private_key && X509_check_private_key(leaf.get(), private_key.get()) == 1;
  ERR_clear_error();
  return matches;
}

}  // namespace kubeio
