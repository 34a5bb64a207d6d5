#include "core/membership/bootstrap_tokens.hpp"

#include <utility>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/membership/bootstrap_check.hpp"
#include "core/membership/preflight.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/pki/pki.hpp"

namespace core {
namespace {

constexpr const char* k_token_namespace = "kube-system";
constexpr const char* k_token_type = "bootstrap.kubernetes.io/token";
constexpr std::string_view k_usage_prefix = "usage-bootstrap-";
constexpr std::string_view k_id_alphabet = "abcdefghijklmnopqrstuvwxyz0123456789";
constexpr Duration k_token_timeout = 30s;

Error usage(std::string cause, std::string next) {
  return {.kind = ErrorKind::usage, .cause = std::move(cause), .next = std::move(next)};
}

ObjectRef secret_of(const std::string& id) {
  return {kinds::k_secret, k_token_namespace, "bootstrap-token-" + id};
}

/// Whether the group is valid for a bootstrap token. The API server ignores a token that has an
/// invalid group.
bool is_bootstrap_group(std::string_view group) {
  constexpr std::string_view k_prefix = "system:bootstrappers:";
  constexpr std::size_t k_longest_suffix = 256;
  return group.starts_with(k_prefix) && group.size() <= k_prefix.size() + k_longest_suffix &&
         group.find_first_not_of(std::string(k_id_alphabet) + ":-") == std::string_view::npos &&
         k_id_alphabet.find(group.back()) != std::string_view::npos;
}

Json secret_body(const kubeio::BootstrapToken& token, const TokenOptions& options, Time now) {
  StringMap data{{"token-id", token.id},
                 {"token-secret", token.secret.reveal()},
                 {"expiration", options.ttl > 0s ? kubeio::format_time(now + options.ttl) : ""},
                 {"auth-extra-groups", kubeio::join(options.groups, ",")},
                 {"description", options.description}};
  for (const auto& name : options.usages) {
    data[std::string(k_usage_prefix) + name] = "true";
  }
  Json body;
  body["metadata"] =
      StringMap{{"namespace", k_token_namespace}, {"name", secret_of(token.id).name}};
  body["type"] = k_token_type;
  for (const auto& [key, value] : data) {
    if (!value.empty()) {
      body["data"][key] = kubeio::encode_base64(value);
    }
  }
  return body;
}

Plan check_control_plane(View& view) {
  // Any user may read an API group's discovery document, and it is served even while the group's
  // aggregated API server is down.
  const auto probe = view.probe(k_control_plane, "/apis/" + kinds::k_cluster.group());
  if (probe.is_unknown()) {
    return Plan().require(probe.unknown());
  }
  if (probe->body) {
    return {};
  }
  Error error = probe->body.error();
  if (error.status == 404) {
    error = not_a_control_plane({.kind = ErrorKind::refused});
  }
  error.cluster = k_control_plane.cluster;
  return Plan::failing(error);
}

Phase remove_secret(const Object& seen, const std::string& id) {
  const auto reconcile = [seen, ref = secret_of(id)](View& view) {
    const auto secret = view.get(k_control_plane, ref, ReadMode::once);
    if (secret.is_unknown()) {
      return Plan().require(secret.unknown());
    }
    if (secret.is_absent() || secret->uid() != seen.uid()) {
      return Plan{};
    }
    if (secret->is_terminating()) {
      // The API server no longer accepts a token whose Secret is being deleted.
      return Plan{.notes = {{Note::Kind::remains, k_control_plane.cluster, describe(ref),
                             "a finalizer holds it, but its token no longer works"}}};
    }
    return Plan::of(
        steps::remove(k_control_plane, ref.type, *secret, "its token is to be deleted"));
  };
  return {.title = "Deleting token " + id, .reconcile = reconcile, .limit = k_token_timeout};
}

}  // namespace

std::vector<Error> check_token_options(const TokenOptions& options) {
  constexpr Duration k_longest = std::chrono::years(100);
  std::vector<Error> errors;
  if (options.ttl != 0s && (options.ttl < 1s || options.ttl > k_longest)) {
    errors.push_back(usage(fmt::format("--ttl is {}, and must be from a second to a hundred years",
                                       kubeio::format_duration(options.ttl)),
                           "use --ttl 0 for a token that never expires"));
  }
  for (const auto& name : options.usages.empty() ? std::vector<std::string>{""} : options.usages) {
    if (name != "signing" && name != "authentication") {
      errors.push_back(usage(fmt::format("--usages has the unknown usage \"{}\"", name),
                             "use signing, authentication or both"));
    }
  }
  for (const auto& group : options.groups) {
    if (!is_bootstrap_group(group)) {
      errors.push_back(
          usage(fmt::format("--groups has \"{}\", which is not a valid group for a bootstrap token",
                            group),
                "use system:bootstrappers:NAME, with a name of a-z, 0-9, : and -"));
    }
  }
  return errors;
}

Result<std::string> token_id(const std::string& text) {
  constexpr std::size_t k_id_length = 6;
  if (text.size() == k_id_length && text.find_first_not_of(k_id_alphabet) == std::string::npos) {
    return text;
  }
  if (const auto token = kubeio::parse_bootstrap_token(text)) {
    return token->id;
  }
  return fail(
      usage("the given token didn't match pattern ID or ID.SECRET, where ID is 6 and SECRET is 16 "
            "of a-z and 0-9",
            ""));
}

Result<RegisterTarget> register_target(const Connection& control_plane) {
  constexpr std::string_view k_scheme = "https://";
  const auto unusable = [](const std::string& why) {
    return fail({.kind = ErrorKind::usage,
                 .cluster = k_control_plane.cluster,
                 .cause = "no register command can be printed, since " + why,
                 .next = "use a kubeconfig with an https server and its certificate-authority"});
  };
  std::string api_endpoint = control_plane.server;
  if (api_endpoint.starts_with(k_scheme)) {
    api_endpoint.erase(0, k_scheme.size());
  } else if (api_endpoint.find("://") != std::string::npos) {
    return unusable("its server does not use https");
  }
  const auto authorities = kubeio::parse_certificates(control_plane.ca);
  if (!authorities) {
    return unusable("its kubeconfig has no certificate authority to pin");
  }
  RegisterTarget target{.api_endpoint =
                            api_endpoint.substr(0, api_endpoint.find_last_not_of('/') + 1)};
  for (const auto& authority : *authorities) {
    target.pins.push_back(authority.pin);
  }
  return target;
}

std::optional<StoredToken> read_token(const Object& secret) {
  const auto token = kubeio::parse_bootstrap_token(secret.secret_data("token-id") + "." +
                                                   secret.secret_data("token-secret"));
  const std::string expiration = secret.secret_data("expiration");
  const auto expires = kubeio::parse_time(expiration);
  if (!token || secret.name() != secret_of(token->id).name || (!expiration.empty() && !expires)) {
    return std::nullopt;
  }
  StoredToken stored{.token = *token,
                     .expires = expires,
                     .groups = kubeio::split(secret.secret_data("auth-extra-groups"), ','),
                     .description = secret.secret_data("description")};
  for (const auto& [key, encoded] : kubeio::map_at(secret.json(), "data")) {
    if (key.starts_with(k_usage_prefix) && kubeio::decode_base64(encoded) == "true") {
      stored.usages.push_back(key.substr(k_usage_prefix.size()));
    }
  }
  return stored;
}

Phase require_control_plane() {
  return {.title = "Checking the control plane",
          .reconcile = check_control_plane,
          .limit = k_token_timeout};
}

Phase check_register(const Connection& control_plane, const TokenOptions& options,
                     const std::vector<std::string>& pins) {
  const auto reconcile = [=](View& view) {
    Plan plan = check_bootstrap(view, control_plane, pins, options.groups);
    if (pins.empty() && plan.waits.empty() && !view.has_pending_reads()) {
      for (const Error& error : std::exchange(plan.failures, {})) {
        plan.notes.push_back(
            {Note::Kind::warning, error.cluster, error.object, error.cause, error.next});
      }
    }
    return plan;
  };
  return {.title = "Checking that members can register",
          .reconcile = reconcile,
          .limit = k_token_timeout};
}

Phase create_token(const kubeio::BootstrapToken& token, const TokenOptions& options) {
  const auto reconcile = [token, options](View& view) {
    const auto secret = view.get(k_control_plane, secret_of(token.id), ReadMode::once);
    if (secret.is_unknown()) {
      return Plan().require(secret.unknown());
    }
    if (secret.is_absent()) {
      return Plan::of(steps::create(k_control_plane, kinds::k_secret,
                                    secret_body(token, options, view.server_time(k_control_plane)),
                                    "it holds the new token"));
    }
    if (secret->secret_data("token-secret") == token.secret.reveal()) {
      return Plan{};
    }
    return Plan::failing({.cluster = k_control_plane.cluster,
                          .object = describe(secret_of(token.id)),
                          .cause = "another token has the same random ID",
                          .next = "run the command again"});
  };
  return {.title = "Creating a token", .reconcile = reconcile, .limit = k_token_timeout};
}

Phase delete_token(const std::string& id) {
  const auto reconcile = [id](View& view) {
    const auto secret = view.get(k_control_plane, secret_of(id), ReadMode::once);
    if (secret.is_unknown()) {
      return Plan().require(secret.unknown());
    }
    if (secret.is_present() && secret->text("type") == k_token_type) {
      return Plan{.next_phases = {remove_secret(*secret, id)}};
    }
    // Scripts written for karmadactl look for the text in parentheses.
    const std::string cause =
        secret.is_present()
            ? fmt::format("not found; the Secret {} is of another type", secret_of(id).name)
            : fmt::format("not found; it may have expired (err: secrets \"{}\" not found)",
                          secret_of(id).name);
    return Plan::failing({.cluster = k_control_plane.cluster,
                          .object = fmt::format("bootstrap token \"{}\"", id),
                          .cause = cause,
                          .status = 404});
  };
  return {.title = "Finding token " + id, .reconcile = reconcile, .limit = k_token_timeout};
}

Phase list_tokens(TokenList& list) {
  const auto reconcile = [&list](View& view) {
    const auto secrets = view.list(k_control_plane,
                                   {.type = kinds::k_secret,
                                    .ns = k_token_namespace,
                                    .field_selector = std::string("type=") + k_token_type},
                                   ReadMode::once);
    if (secrets.is_unknown()) {
      return Plan().require(secrets.unknown());
    }
    Plan plan;
    list = {.now = view.server_time(k_control_plane)};
    for (const auto& secret : *secrets) {
      if (auto token = read_token(secret)) {
        list.tokens.push_back(std::move(*token));
      } else {
        plan.notes.push_back({.cluster = k_control_plane.cluster,
                              .object = describe(secret.ref(kinds::k_secret)),
                              .reason = "it holds no valid token, and is left out"});
      }
    }
    return plan;
  };
  return {.title = "Reading the tokens", .reconcile = reconcile, .limit = k_token_timeout};
}

}  // namespace core
