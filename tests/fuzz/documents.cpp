// Fuzz targets for the data that comes from files and servers: YAML, overridden fields,
// kubeconfigs, JWTs, watch streams and the signature of cluster-info.

#include "core/overrides/json_patch.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/http/managed_fields.hpp"
#include "kubeio/http/status.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"
#include "kubeio/kubeconfig/file.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "kubeio/pki/jwt.hpp"
#include "kubeio/rest/replies.hpp"
#include "kubeio/yaml/yaml.hpp"
#include "tests/fuzz/target.hpp"

namespace fuzz {
namespace {

using kubeio::Json;

constexpr const char* k_ca_certificate = R"(-----BEGIN CERTIFICATE-----
MIIBMDCB46ADAgECAhRdfNBJ/3udzizFGFR7vlGPoU5kkTAFBgMrZXAwDTELMAkG
A1UEAwwCY2EwIBcNMjYxMjI1MTAyODExWhgPMjEyNjEyMDExMDI4MTFaMA0xCzAJ
BgNVBAMMAmNhMCowBQYDK2VwAyEAFIb1LaRWPdkR/6SipgFEJFDTWxKzSQ1TUfeb
iO+//RijUzBRMB0GA1UdDgQWBBTw63JtalqkuIdt42VYvOBdx3I0vDAfBgNVHSME
GDAWgBTw63JtalqkuIdt42VYvOBdx3I0vDAPBgNVHRMBAf8EBTADAQH/MAUGAytl
cANBAAhuXpVKzZw0RWTIuGN6MVEwPtHgVixS2g9x7P3LFiBEWDzJe3P3CPKomAMt
xZ8l4rLiAkEk7HSlvbtfp6yKXA0=
-----END CERTIFICATE-----
)";

bool check_yaml(std::string_view input) {
  kubeio::YamlLines lines;
  const auto document = kubeio::parse_yaml(input, lines);
  if (!document) {
    require(document.error().cause.find("at line ") != std::string::npos, "an error has a line");
    return false;
  }
  // The value goes through JSON first, because a `!!binary` value may not be valid UTF-8.
  const Json value = *kubeio::parse_json(kubeio::to_text(*document));
  require(kubeio::parse_yaml(kubeio::to_yaml(value)) == value, "what is written reads back");
  return true;
}

/// Returns the text after an override has added a key to it, or nothing if the override fails.
std::optional<std::string> with_added_key(std::string_view text, const char* form) {
  const Json operation = {{"subPath", "/added"}, {"operator", "add"}, {"value", 1}};
  Json object = {{"file", text}};
  const auto done =
      core::override_field(object, {{"fieldPath", "/file"}, {form, Json::array({operation})}});
  return done ? std::optional(kubeio::text_at(object, "file")) : std::nullopt;
}

bool check_field_override(std::string_view input) {
  const auto yaml = with_added_key(input, "yaml");
  require(!yaml || with_added_key(*yaml, "yaml") == yaml, "overridden YAML reads back the same");
  const auto json = with_added_key(input, "json");
  if (auto value = kubeio::parse_json(input); value && value->is_object()) {
    value->set("added", 1);
    require(json && kubeio::parse_json(*json) == *value, "only the target of the JSON changes");
  }
  return yaml || json;
}

/// Parses the input as a kubeconfig from a server, so that no input can make the test read a file
/// or run a program.
bool check_kubeconfig(std::string_view input) {
  if (const auto config = kubeio::kubeconfig::decode(input, "file"); !config) {
    require(config.error().object.starts_with("file"), "an error names the file");
    return false;
  }
  const auto context = kubeio::parse_stored_kubeconfig(input);
  if (!context) {
    return false;
  }
  const kubeio::Connection& connection = context->connection;
  require(!connection.exec && !connection.oidc && connection.token_file.empty(),
          "a stored kubeconfig uses nothing of this machine");
  require(connection.token.reveal().find_first_of("\r\n") == std::string::npos,
          "a token fits in a header");
  require(connection.token.empty() || kubeio::lower_case(connection.server).starts_with("https://"),
          "no token travels in the clear");
  return true;
}

bool check_jwt(std::string_view input) {
  const auto expiry = kubeio::jwt_expiry(kubeio::Sensitive(std::string(input)));
  require(!expiry ||
              (*expiry >= kubeio::Time() && input.find_first_of("\r\n") == std::string_view::npos),
          "an ID token has an expiry, and fits in a header");
  return expiry.has_value();
}

bool check_watch(std::string_view input) {
  namespace remote = kubeio::remote;
  const kubeio::ResourceType type{"v1", "Node", "nodes"};
  const auto lines = remote::LineSplitter().feed(input);
  remote::LineSplitter splitter;
  std::vector<std::string> in_pieces;
  const std::size_t step = input.size() % 7 + 1;
  for (std::size_t start = 0; start < input.size(); start += step) {
    const auto more = splitter.feed(input.substr(start, step));
    in_pieces.insert(in_pieces.end(), more.begin(), more.end());
  }
  require(in_pieces == lines, "the lines do not depend on where a stream is cut");
  bool has_event = false;
  for (const auto& line : lines) {
    static_cast<void>(remote::decode_page(line, type, "server"));
    require(!kubeio::parse_json(line) ||
                kubeio::parse_json(remote::without_field_sets(line, remote::Nesting::event))
                    .has_value(),
            "JSON is still JSON without its field sets");
    static_cast<void>(remote::parse_warnings(line));
    const auto event = remote::decode_event(line, type, "server");
    require(event ? !event->object.text("kind").empty()
                  : event.error().cause.find_first_of("\x1b\r\n") == std::string::npos,
            "an event has a kind, and an error is one harmless line");
    has_event = has_event || event.has_value();
  }
  return has_event;
}

std::string cluster_info() {
  return "clusters:\n- cluster: {certificate-authority-data: " +
         kubeio::encode_base64(k_ca_certificate) + "}\n";
}

bool check_signature(std::string_view input) {
  const kubeio::BootstrapToken token{"abcdef", kubeio::Sensitive("0123456789abcdef")};
  const auto trusted = [&](std::string_view text, std::string_view signature,
                           const std::vector<std::string>& pins) {
    const Json data{{"kubeconfig", text}, {"jws-kubeconfig-abcdef", signature}};
    return kubeio::verified_ca_bundle(kubeio::Object(Json{{"data", data}}), token, pins)
        .has_value();
  };
  const std::string genuine = cluster_info();
  const std::string signature = kubeio::sign_cluster_info(genuine, token);
  require(trusted(input, signature, {}) == (input == genuine), "a signature is for one text");
  require(trusted(genuine, input, {}) == (input == signature), "a text has one signature");
  const std::string own = kubeio::sign_cluster_info(input, token);
  require(!trusted(input, own, {"sha256:" + std::string(64, '0')}), "a pin must match");
  return input == signature || trusted(input, own, {});
}

}  // namespace

std::vector<Target> document_targets() {
  const std::string signature =
      kubeio::sign_cluster_info(cluster_info(), {"abcdef", kubeio::Sensitive("0123456789abcdef")});
  return {{"yaml",
           check_yaml,
           {"a: &x {b: [1, -0.5, no, ~]}\nc:\n  <<: *x\n  ? d\n  : !!binary Zm9v\n",
            "---\n- |+\n  é\n- >-\n  b\n- \"\\u00e9\\n\" # c\n- 'it''s'\n...\n"}},
          {"field-override",
           check_field_override,
           {"a: &x {b: [0644, 0.50, no, ~]}\nc: !T\n  - *x\n80: |+\n  é\n\n---\nd: 'e\n\n  '\n",
            R"({"a": [1.10, 18000000000000000001, "\u00e9<\\"], "b": {"c": null}})"}},
          {"kubeconfig",
           check_kubeconfig,
           {cluster_info().insert(22, "server: 'https://[::1]:1/a', "),
            R"(current-context: a
contexts: [{name: a, context: {cluster: a, user: a, namespace: b}}]
clusters: [{name: a, cluster: {server: 'https://a', proxy-url: 'socks5://b', extensions: []}}]
users:
- {name: a, user: {token: t, as: b, as-groups: [c], as-user-extra: {d: [e]}}}
- {name: b, user: {exec: {command: c, args: [d], env: [{name: e, value: f}]}}}
- {name: c, user: {auth-provider: {name: oidc, config: {id-token: e30.e30.x}}}}
)"}},
          {"jwt", check_jwt, {"e30.eyJleHAiOjE3MDAwMDAwMDB9.x", "e30.eyJleHAiOiIxZTk5In0.x"}},
          {"watch",
           check_watch,
           {R"({"type":"ADDED","object":{"metadata":{"name":"a","labels":{"b":"\ud800"}},"n":1e999}}
{"type":"BOOKMARK","object":{"metadata":{"creationTimestamp":"2024-01-01T00:00:00Z"}}}
{"type":"ERROR","object":{"code":410,"message":"old","details":{"causes":[{"reason":"a"}]}}}
{"items":[{"metadata":{}}],"metadata":{"continue":"299 - \"a\""}}
)"}},
          {"signature", check_signature, {cluster_info(), signature}}};
}

}  // namespace fuzz
