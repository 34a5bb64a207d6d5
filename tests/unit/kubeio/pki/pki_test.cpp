// Tests certificates, keys and CSRs, and verifying the CA in cluster-info with a bootstrap token.
#include "kubeio/pki/pki.hpp"

#include <set>

#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"
#include "kubeio/pki/openssl.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

using namespace std::chrono_literals;
using openssl::Owned;

// openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /O=one/O=two/CN=known-ca
constexpr const char* k_known_ca = R"(-----BEGIN CERTIFICATE-----
MIIBtDCCAVmgAwIBAgIUC5XZ062kqIFNdQQfO9Uagq3+2VMwCgYIKoZIzj0EAwIw
LzEMMAoGA1UECgwDb25lMQwwCgYDVQQKDAN0d28xETAPBgNVBAMMCGtub3duLWNh
MB4XDTI2MTIyNTA2NDU0MFoXDTM2MTIyMjA2NDU0MFowLzEMMAoGA1UECgwDb25l
MQwwCgYDVQQKDAN0d28xETAPBgNVBAMMCGtub3duLWNhMFkwEwYHKoZIzj0CAQYI
KoZIzj0DAQcDQgAE67AcWtFSs7FLeBkKxYJuJKeVvsGQ/Nln9t2VhHZSD8Oqbx2E
LpU8dECypkr7xenQvitut0yjVUlseeyr5vkPeKNTMFEwHQYDVR0OBBYEFDKZC7h3
ldO121j0MxfXO2lFZjWtMB8GA1UdIwQYMBaAFDKZC7h3ldO121j0MxfXO2lFZjWt
MA8GA1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0EAwIDSQAwRgIhANN0PgSpzhCzwfJO
loif4cayhkFbJTYZ44mmFB9FMdABAiEA9L9PA4tWjfQTR6qlrQlgP9dggMVyovKy
EUE/evNfyGQ=
-----END CERTIFICATE-----
)";
// openssl x509 -pubkey -noout | openssl pkey -pubin -outform der | openssl dgst -sha256
constexpr const char* k_known_pin =
    "sha256:de2e6e66c4e9cc4a8e76e37e3c5976029f1906d87719582d20670ed06ff4315d";
// openssl req -new -subj /O=agents/CN=edge -addext subjectAltName=DNS:edge.example
constexpr const char* k_known_request = R"(-----BEGIN CERTIFICATE REQUEST-----
MIIBBjCBrAIBADAgMQ8wDQYDVQQKDAZhZ2VudHMxDTALBgNVBAMMBGVkZ2UwWTAT
BgcqhkjOPQIBBggqhkjOPQMBBwNCAATrsBxa0VKzsUt4GQrFgm4kp5W+wZD82Wf2
3ZWEdlIPw6pvHYQulTx0QLKmSvvF6dC+K263TKNVSWx57Kvm+Q94oCowKAYJKoZI
hvcNAQkOMRswGTAXBgNVHREEEDAOggxlZGdlLmV4YW1wbGUwCgYIKoZIzj0EAwID
SQAwRgIhAKigAayFkOcM1AdQv/Rq7Np4P1CR4lqSdTSQbmrKx172AiEA7h+1Hnkt
1lQ4WF1s7GVBXuAyZAMKcYlsz0EK1ya4SFg=
-----END CERTIFICATE REQUEST-----
)";

KeyPair new_authority() {
  return value_of(make_ca({.common_name = "ca"}, 1h));
}

/// Whether OpenSSL accepts the leaf certificate for this purpose, and for this host name or
/// address.
bool verifies(const KeyPair& leaf, const KeyPair& authority, int purpose, const char* host) {
  const auto root = openssl::read_pem(PEM_read_bio_X509, openssl::stream_of(authority.pem));
  const auto certificate = openssl::read_pem(PEM_read_bio_X509, openssl::stream_of(leaf.pem));
  X509_STORE* store = X509_STORE_new();
  X509_STORE_CTX* context = X509_STORE_CTX_new();
  X509_STORE_add_cert(store, root.get());
  X509_STORE_set_flags(store, X509_V_FLAG_X509_STRICT);
  X509_STORE_set_purpose(store, purpose);
  X509_STORE_CTX_init(context, store, certificate.get(), nullptr);
  const bool verified = X509_verify_cert(context) == 1 &&
                        (X509_check_ip_asc(certificate.get(), host, 0) == 1 ||
                         X509_check_host(certificate.get(), host, 0, 0, nullptr) == 1);
  X509_STORE_CTX_free(context);
  X509_STORE_free(store);
  ERR_clear_error();
  return verified;
}

TEST_CASE("a certificate has the subject, dates and pin that the openssl command gives") {
  const auto certificates = value_of(parse_certificates(k_known_ca));
  REQUIRE(certificates.size() == 1);
  CHECK(certificates[0].pem == k_known_ca);
  CHECK(certificates[0].pin == k_known_pin);
  CHECK(certificates[0].subject == Subject{"known-ca", {"one", "two"}});
  CHECK(format_time(certificates[0].not_before) == "2026-12-25T06:45:40Z");
  CHECK(format_time(certificates[0].not_after) == "2036-12-22T06:45:40Z");
}

TEST_CASE("a bundle may have comments and keys, but no damaged certificate") {
  const auto other = new_authority();
  const std::string known = k_known_ca;
  CHECK(value_of(parse_certificates("# a\n" + known + other.key.reveal() + other.pem)).size() == 2);
  check_mentions(error_of(parse_certificates(other.pem + known.substr(0, 200))), {"certificate 2"});
  check_mentions(error_of(parse_certificates("")), {"no PEM certificate"});
  check_mentions(error_of(parse_certificates(k_known_request)), {"no PEM certificate"});
  CHECK(ERR_peek_error() == 0);
}

TEST_CASE("a CSR keeps its subject, even a name of more than 64 characters") {
  const Subject subject{"system:agent:" + std::string(63, 'x'), {"system:agents", "b"}};
  const auto request = value_of(parse_csr(value_of(make_csr(subject)).pem));
  CHECK(request.subject == subject);
  CHECK_FALSE(request.has_alternative_names);
  CHECK(value_of(parse_csr(k_known_request)).has_alternative_names);
}

TEST_CASE("a CSR that was changed after signing is refused") {
  auto lines = split(trim(k_known_request), '\n');
  auto der = decode_base64(join({lines.begin() + 1, lines.end() - 1}, "")).value_or("");
  der.replace(der.find("edge"), 4, "root");
  const auto pem = join({lines.front(), encode_base64(der), lines.back(), ""}, "\n");
  check_mentions(error_of(parse_csr(pem)), {"not signed by its own key"});
  check_mentions(error_of(parse_csr(k_known_ca)), {"no PEM certificate request"});
}

TEST_CASE("an issued certificate verifies only for its hosts, and only under its CA") {
  const auto authority = new_authority();
  const auto leaf =
      value_of(issue_certificate(authority, {"api"}, {"api.test", "127.0.0.1", "::1"}, 1h));
  for (const char* host : {"api.test", "127.0.0.1", "::1"}) {
    CHECK(verifies(leaf, authority, X509_PURPOSE_SSL_SERVER, host));
  }
  CHECK(verifies(leaf, authority, X509_PURPOSE_SSL_CLIENT, "api.test"));
  CHECK_FALSE(verifies(leaf, authority, X509_PURPOSE_SSL_SERVER, "other.test"));
  CHECK_FALSE(verifies(leaf, new_authority(), X509_PURPOSE_SSL_SERVER, "api.test"));
  CHECK(matches_key(leaf.pem + authority.pem, leaf.key));
  CHECK_FALSE(matches_key(leaf.pem + authority.pem, authority.key));
  CHECK_FALSE(issue_certificate({authority.pem, leaf.key}, {"api"}, {}, 1h));
  const auto issued = value_of(parse_certificates(leaf.pem)).front();
  CHECK(std::chrono::floor<std::chrono::minutes>(issued.not_after - issued.not_before) == 65min);
}

TEST_CASE("RSA and EC keys load in both PEM forms, and an encrypted one fails with no prompt") {
  for (const auto& key :
       {Owned<EVP_PKEY>(EVP_RSA_gen(1024)), Owned<EVP_PKEY>(EVP_EC_gen("P-256"))}) {
    for (const auto write : {PEM_write_bio_PrivateKey, PEM_write_bio_PrivateKey_traditional}) {
      const auto pem = [&](const EVP_CIPHER* cipher) {
        std::string passphrase = "hunter2";
        return Sensitive(
            openssl::write_pem(write, key.get(), cipher, nullptr, 0, nullptr, passphrase.data()));
      };
      CHECK(check_private_key(pem(nullptr)));
      check_mentions(error_of(check_private_key(pem(EVP_aes_128_cbc()))), {"encrypted"});
      check_mentions(error_of(check_private_key(Sensitive(pem(nullptr).reveal().substr(0, 90)))),
                     {"damaged"});
    }
  }
  check_mentions(error_of(check_private_key(Sensitive(k_known_ca))), {"no PEM private key"});
}

TEST_CASE("random text uses its whole alphabet, and UUIDs are of version 4") {
  const auto text = random_text(5000);
  const std::set<char> used(text.begin(), text.end());
  CHECK(text.size() == 5000);
  CHECK(std::string(used.begin(), used.end()) == "0123456789abcdefghijklmnopqrstuvwxyz");
  for (int i = 0; i < 50; ++i) {
    const auto uuid = random_uuid();
    REQUIRE(uuid.size() == 36);
    CHECK(uuid.substr(13, 2) == "-4");
    CHECK(has_text("-8 -9 -a -b", uuid.substr(18, 2)));
    CHECK(uuid != random_uuid());
  }
}

BootstrapToken known_token() {
  return value_of(parse_bootstrap_token("abcdef.0123456789abcdef"));
}

std::string kubeconfig_with(const std::string& ca) {
  return "clusters: [{name: '', cluster: {certificate-authority-data: " + encode_base64(ca) + "}}]";
}

Object cluster_info(const std::string& kubeconfig, const std::string& signature) {
  Json json;
  json["data"]["kubeconfig"] = kubeconfig;
  json["data"]["jws-kubeconfig-abcdef"] = signature;
  return Object(json);
}

Object signed_info(const std::string& kubeconfig) {
  return cluster_info(kubeconfig, sign_cluster_info(kubeconfig, known_token()));
}

TEST_CASE("a bad bootstrap token is not repeated in its error") {
  CHECK(known_token().id == "abcdef");
  CHECK(parse_bootstrap_token(random_bootstrap_token().whole().reveal()));
  for (const std::string text : {"", "abcdef", "abcde.0123456789abcdef", "abcdef.0123456789abcdeF",
                                 "abcdef.0123456789abcdef\n", "abcdef.0123456789abcdef."}) {
    const Error error = error_of(parse_bootstrap_token(text));
    CHECK(error.kind == ErrorKind::usage);
    CHECK_FALSE(has_text(printed(error), "0123456789"));
  }
}

TEST_CASE("a CA hash is sha256: and 64 hexadecimal digits, in upper or lower case") {
  CHECK(value_of(parse_ca_hash("SHA256:" + std::string(64, 'A'))) ==
        "sha256:" + std::string(64, 'a'));
  for (const auto& text : {std::string(), std::string(64, 'a'), "sha256:" + std::string(63, 'a'),
                           "sha256:" + std::string(64, 'g'), "sha512:" + std::string(64, 'a')}) {
    CHECK(error_of(parse_ca_hash(text)).kind == ErrorKind::usage);
  }
  CHECK_FALSE(has_text(error_of(parse_ca_hash("abcdef.0123456789abcdef")).cause, "0123456789"));
}

TEST_CASE("the cluster-info signature is the one that the openssl command gives") {
  // The expected signatures come from:
  //   printf HEADER.PAYLOAD | openssl dgst -sha256 -hmac 0123456789abcdef -binary |
  //     basenc --base64url
  const std::string header = "eyJhbGciOiJIUzI1NiIsImtpZCI6ImFiY2RlZiJ9";
  CHECK(sign_cluster_info("kind: Config\n", known_token()) ==
        header + "..3ZR7IfHD4V0NLYjj9trDyCFIZSwMzkyMpnxx9vCiSPI");
  CHECK(sign_cluster_info("clusters: [] # ?\?\?>>>~~\n", known_token()) ==
        header + "..WYh3_rtifNa5vSGqQ6iopQxLCsZEWjxRFpbGpVJGARY");
}

TEST_CASE("if CA hashes are given, only the CAs that match one of them are trusted") {
  const auto bundle = new_authority().pem + k_known_ca;
  const auto info = signed_info(kubeconfig_with(bundle));
  const auto wrong = "sha256:" + std::string(64, '0');
  CHECK(value_of(verified_ca_bundle(info, known_token(), {})) == bundle);
  CHECK(value_of(verified_ca_bundle(info, known_token(), {wrong, k_known_pin})) == k_known_ca);
  check_mentions(error_of(verified_ca_bundle(info, known_token(), {wrong})), {wrong, k_known_pin});
}

TEST_CASE("cluster-info is rejected unless the token has signed its exact bytes") {
  const auto text = kubeconfig_with(k_known_ca);
  const auto signature = sign_cluster_info(text, known_token());
  const auto other = sign_cluster_info(text, {"abcdef", Sensitive("fedcba9876543210")});
  for (const auto& info : {cluster_info(text + "\n", signature), cluster_info(text, other),
                           cluster_info(text, signature.substr(0, 42))}) {
    const Error error = error_of(verified_ca_bundle(info, known_token(), {k_known_pin}));
    check_mentions(error, {"cluster-info", "does not match the token"});
    CHECK(error.reason != k_unsigned);
    CHECK_FALSE(has_text(printed(error), known_token().secret.reveal()));
  }
  CHECK(error_of(verified_ca_bundle(signed_info(text), random_bootstrap_token(), {})).reason ==
        k_unsigned);
}

TEST_CASE("cluster-info must have one cluster, with its CA inline") {
  const auto error_for = [](const std::string& text) {
    return error_of(verified_ca_bundle(signed_info(text), known_token(), {}));
  };
  check_mentions(error_for(""), {"holds no kubeconfig"});
  check_mentions(error_for("{"), {"not valid YAML"});
  check_mentions(error_for("clusters: [{name: a}, {name: b}]"), {"2 clusters"});
  check_mentions(error_for("clusters: [{cluster: {certificate-authority: ca.crt}}]"),
                 {"no PEM certificate"});
}

}  // namespace
}  // namespace kubeio::test
