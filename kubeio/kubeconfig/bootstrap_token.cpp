#include "kubeio/kubeconfig/bootstrap_token.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/file.hpp"
#include "kubeio/pki/pki.hpp"

namespace kubeio {
namespace {

constexpr std::size_t k_id_length = 6;
constexpr std::size_t k_secret_length = 16;
constexpr const char* k_cluster_info = "ConfigMap kube-public/cluster-info";

bool has_form(std::string_view text, std::size_t length, std::string_view alphabet) {
  return text.size() == length && is_made_of(text, alphabet);
}

std::string encode_base64url(std::string_view bytes) {
  auto text = encode_base64(bytes);
  std::replace(text.begin(), text.end(), '+', '-');
  std::replace(text.begin(), text.end(), '/', '_');
  std::erase(text, '=');
  return text;
}

std::string hmac_sha256(const Sensitive& key, std::string_view message) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (HMAC(EVP_sha256(), key.reveal().data(), static_cast<int>(key.reveal().size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data(),
           nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL cannot compute HMAC-SHA256");
  }
  return {digest.begin(), digest.end()};
}

/// Fails unless the kubeconfig in `cluster-info` is signed with the token.
Result<> check_signature(const Object& cluster_info, const BootstrapToken& token) {
  auto data = map_at(cluster_info.json(), "data");
  const auto& text = data["kubeconfig"];
  const auto& signature = data["jws-kubeconfig-" + token.id];
  if (text.empty()) {
    return fail({.object = k_cluster_info,
                 .cause = "it holds no kubeconfig",
                 .next = "check that the endpoint is the control plane's API server"});
  }
  if (signature.empty()) {
    return fail(
        {.object = k_cluster_info,
         .cause = fmt::format(R"(it has no signature for the token "{}", which is unknown, )"
                              "expired or not for signing",
                              token.id),
         .next = "make a new token with `token create`, and check that the control plane "
                 "runs the bootstrapsigner controller",
         .reason = k_unsigned});
  }
  const auto expected = sign_cluster_info(text, token);
  if (signature.size() != expected.size() ||
      CRYPTO_memcmp(signature.data(), expected.data(), expected.size()) != 0) {
    return fail(
        {.object = k_cluster_info,
         .cause = fmt::format(R"(its signature does not match the token "{}": the secret is )"
                              "wrong, or this server is not the one that issued the token",
                              token.id),
         .next = "check the token and the endpoint"});
  }
  return {};
}

Result<std::vector<Certificate>> ca_certificates_in(std::string_view text) {
  const auto malformed = [](std::string_view problem) {
    return fail({.object = k_cluster_info,
                 .cause = fmt::format("its kubeconfig is unusable: {}", problem),
                 .next = "replace it with a kubeconfig that has exactly one cluster, with "
                         "certificate-authority-data"});
  };
  const auto config = kubeconfig::decode(text, k_cluster_info);
  if (!config) {
    return malformed(config.error().cause);
  }
  if (config->clusters.size() != 1) {
    return malformed("it has " + counted(config->clusters.size(), "cluster"));
  }
  auto certificates = parse_certificates(config->clusters.begin()->second.ca.data.reveal());
  if (!certificates) {
    return malformed(certificates.error().cause);
  }
  return certificates;
}

}  // namespace

Result<BootstrapToken> parse_bootstrap_token(std::string_view text) {
  constexpr std::string_view k_alphabet = "abcdefghijklmnopqrstuvwxyz0123456789";
  const auto parts = split(text, '.');
  if (parts.size() != 2 || !has_form(parts[0], k_id_length, k_alphabet) ||
      !has_form(parts[1], k_secret_length, k_alphabet)) {
    return fail_usage("the bootstrap token does not have the form [a-z0-9]{6}.[a-z0-9]{16}",
                      "copy the whole token, as `token create` printed it");
  }
  return BootstrapToken{.id = parts[0], .secret = Sensitive(parts[1])};
}

BootstrapToken random_bootstrap_token() {
  return {.id = random_text(k_id_length), .secret = Sensitive(random_text(k_secret_length))};
}

Result<std::string> parse_ca_hash(std::string_view text) {
  constexpr std::string_view k_prefix = "sha256:";
  constexpr std::size_t k_hex_digits = 64;
  auto pin = lower_case(text);
  if (!pin.starts_with(k_prefix) ||
      !has_form(pin.substr(k_prefix.size()), k_hex_digits, "0123456789abcdef")) {
    // The user may have passed the token to the wrong flag, and a token must not be printed.
    const auto shown = parse_bootstrap_token(text) ? "***" : text;
    return fail_usage(
        fmt::format(R"(the CA hash "{}" is not "sha256:" and 64 hexadecimal digits)", shown),
        "copy it from `token create --print-register-command`");
  }
  return pin;
}

std::string sign_cluster_info(std::string_view kubeconfig, const BootstrapToken& token) {
  const auto header = encode_base64url(fmt::format(R"({{"alg":"HS256","kid":"{}"}})", token.id));
  // The HMAC key is the token's secret alone, without the ID.
  const auto signature = hmac_sha256(token.secret, header + "." + encode_base64url(kubeconfig));
  return header + ".." + encode_base64url(signature);
}

Result<std::string> verified_ca_bundle(const Object& cluster_info, const BootstrapToken& token,
                                       const std::vector<std::string>& pins) {
  return check_signature(cluster_info, token).and_then([&] {
    return unverified_ca_bundle(cluster_info, pins);
  });
}

Result<std::string> unverified_ca_bundle(const Object& cluster_info,
                                         const std::vector<std::string>& pins) {
  const auto authorities = ca_certificates_in(cluster_info.text("data.kubeconfig"));
  if (!authorities) {
    return fail(authorities.error());
  }
  std::string trusted;
  std::vector<std::string> offered;
  for (const auto& authority : *authorities) {
    offered.push_back(authority.pin);
    if (pins.empty() || contains(pins, authority.pin)) {
      trusted += authority.pem;
    }
  }
  if (trusted.empty()) {
    return fail({.object = k_cluster_info,
                 .cause = fmt::format("the server's CA has the hash {}, which does not match {}",
                                      join(offered, " or "), join(pins, " or ")),
                 .next = "check the endpoint, and take the hash from `token create "
                         "--print-register-command` on the control plane",
                 .reason = k_untrusted});
  }
  return trusted;
}

}  // namespace kubeio
