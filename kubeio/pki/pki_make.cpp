#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include <fmt/core.h>
#include <openssl/ec.h>
#include <openssl/rand.h>

#include "kubeio/pki/openssl.hpp"
#include "kubeio/pki/pki.hpp"

namespace kubeio {
namespace {

using openssl::failure;
using openssl::Owned;
using openssl::write_pem;

/// A certificate's validity starts this far in the past, in case a peer's clock is behind.
constexpr long k_backdating_seconds = 300;

template <class Integer>
Integer random_integer() {
  Integer value = 0;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(&value), sizeof value) != 1) {
    throw std::runtime_error("the system has no source of randomness");
  }
  return value;
}

tl::unexpected<Error> cannot_make(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  return failure(
      fmt::format("cannot make {}: {}", what, reason != nullptr ? reason : "OpenSSL failed"));
}

Owned<EVP_PKEY> make_key() {
  return Owned<EVP_PKEY>(EVP_EC_gen("P-256"));
}

/// The key is written as `EC PRIVATE KEY`, the only format that every Kubernetes flag accepts.
Result<KeyPair> pair_of(std::string pem, const Owned<EVP_PKEY>& key) {
  Sensitive key_pem(write_pem(PEM_write_bio_PrivateKey_traditional, key.get(), nullptr, nullptr, 0,
                              nullptr, nullptr));
  if (pem.empty() || key_pem.empty()) {
    return cannot_make("PEM text");
  }
  return KeyPair{.pem = std::move(pem), .key = std::move(key_pem)};
}

bool set_subject(X509_NAME* name, const Subject& subject) {
  // With an explicit string type, OpenSSL does not enforce its limit of 64 characters. Kubernetes'
  // user names can be longer.
  const auto add = [name](int field, const std::string& text) {
    return X509_NAME_add_entry_by_NID(name, field, V_ASN1_UTF8STRING,
                                      reinterpret_cast<const unsigned char*>(text.data()),
                                      static_cast<int>(text.size()), -1, 0) == 1;
  };
  return std::all_of(subject.organizations.begin(), subject.organizations.end(),
                     [&](const std::string& text) { return add(NID_organizationName, text); }) &&
         add(NID_commonName, subject.common_name);
}

bool add_extension(X509* certificate, X509* issuer, int type, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, type, value));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool add_hosts(X509* certificate, const std::vector<std::string>& hosts) {
  const Owned<GENERAL_NAMES> names(GENERAL_NAMES_new());
  for (const auto& host : hosts) {
    GENERAL_NAME* name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, GEN_IPADD, host.c_str(), 0);
    if (name == nullptr) {
      ERR_clear_error();
      name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, GEN_DNS, host.c_str(), 0);
    }
    if (name == nullptr || sk_GENERAL_NAME_push(names.get(), name) <= 0) {
      GENERAL_NAME_free(name);
      return false;
    }
  }
  return hosts.empty() || X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0,
                                            X509V3_ADD_DEFAULT) == 1;
}

/// Sets the fields that CA certificates and leaf certificates have in common.
bool set_common_fields(X509* certificate, const Subject& subject, EVP_PKEY* key, Duration life) {
  const auto life_seconds = std::chrono::floor<std::chrono::seconds>(life).count();
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate),
                                 random_integer<std::uint64_t>() | 1U) == 1 &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -k_backdating_seconds) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(certificate), life_seconds) != nullptr &&
         set_subject(X509_get_subject_name(certificate), subject) &&
         X509_set_pubkey(certificate, key) == 1 &&
         add_extension(certificate, certificate, NID_subject_key_identifier, "hash");
}

bool sign(X509* certificate, const X509* issuer, EVP_PKEY* issuer_key) {
  return X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
         X509_sign(certificate, issuer_key, EVP_sha256()) > 0;
}

}  // namespace

Result<KeyPair> make_csr(const Subject& subject) {
  const auto key = make_key();
  const Owned<X509_REQ> request(X509_REQ_new());
  if (!key || !request || !set_subject(X509_REQ_get_subject_name(request.get()), subject) ||
      X509_REQ_set_pubkey(request.get(), key.get()) != 1 ||
      X509_REQ_sign(request.get(), key.get(), EVP_sha256()) <= 0) {
    return cannot_make("a certificate request");
  }
  return pair_of(write_pem(PEM_write_bio_X509_REQ, request.get()), key);
}

Result<KeyPair> make_ca(const Subject& subject, Duration life) {
  const auto key = make_key();
  const Owned<X509> owned(X509_new());
  X509* root = owned.get();
  if (!key || !owned || !set_common_fields(root, subject, key.get(), life) ||
      !add_extension(root, root, NID_basic_constraints, "critical,CA:TRUE") ||
      !add_extension(root, root, NID_key_usage, "critical,digitalSignature,keyCertSign") ||
      !sign(root, root, key.get())) {
    return cannot_make("a certificate authority");
  }
  return pair_of(write_pem(PEM_write_bio_X509, root), key);
}

Result<KeyPair> issue_certificate(const KeyPair& authority, const Subject& subject,
                                  const std::vector<std::string>& hosts, Duration life) {
  const auto issuer = openssl::read_pem(PEM_read_bio_X509, openssl::stream_of(authority.pem));
  const auto issuer_key =
      openssl::read_pem(PEM_read_bio_PrivateKey, openssl::stream_of(authority.key.reveal()));
  if (!issuer || !issuer_key || X509_check_private_key(issuer.get(), issuer_key.get()) != 1) {
    return failure(
        "the certificate authority's certificate or private key is invalid, or they do not match");
  }
  const auto key = make_key();
  const Owned<X509> owned(X509_new());
  X509* leaf = owned.get();
  if (!key || !owned || !set_common_fields(leaf, subject, key.get(), life) ||
      !add_extension(leaf, issuer.get(), NID_basic_constraints, "critical,CA:FALSE") ||
      !add_extension(leaf, issuer.get(), NID_key_usage, "critical,digitalSignature") ||
      !add_extension(leaf, issuer.get(), NID_ext_key_usage, "serverAuth,clientAuth") ||
      !add_extension(leaf, issuer.get(), NID_authority_key_identifier, "keyid,issuer") ||
      !add_hosts(leaf, hosts) || !sign(leaf, issuer.get(), issuer_key.get())) {
    return cannot_make("a certificate");
  }
  return pair_of(write_pem(PEM_write_bio_X509, leaf), key);
}

std::string random_text(std::size_t length) {
  constexpr std::string_view k_alphabet = "abcdefghijklmnopqrstuvwxyz0123456789";
  // Bytes at or above this limit are discarded, because they would make the first letters likelier.
  constexpr std::size_t k_fair_limit = 256 - 256 % k_alphabet.size();
  std::string text;
  while (text.size() < length) {
    if (const auto byte = random_integer<std::uint8_t>(); byte < k_fair_limit) {
      text += k_alphabet[byte % k_alphabet.size()];
    }
  }
  return text;
}

std::string random_uuid() {
  const auto high = random_integer<std::uint64_t>();
  const auto low = random_integer<std::uint64_t>();
  // Version 4 and variant 1 fix six of the bits.
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff,
                     high & 0xfff, (low >> 50) | 0x8000, low & 0xffff'ffff'ffff);
}

}  // namespace kubeio
