#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"

// Creates, lists and deletes the bootstrap tokens on the control plane with which pull members
// register. Karmada's counterpart is `karmadactl token`.
namespace core {

inline constexpr const char* k_default_token_group =
    "system:bootstrappers:karmada:default-cluster-token";

struct TokenOptions {
  Duration ttl{};  ///< Zero means that the token never expires.
  std::vector<std::string> usages;
  std::vector<std::string> groups;
  std::string description;
};

struct StoredToken {
  kubeio::BootstrapToken token;
  std::optional<Time> expires;
  std::vector<std::string> usages;
  std::vector<std::string> groups;
  std::string description;
};

struct TokenList {
  std::vector<StoredToken> tokens;
  Time now;  ///< By the control plane's clock.
};

/// What `register` needs besides a token.
struct RegisterTarget {
  std::string api_endpoint;       ///< HOST:PORT.
  std::vector<std::string> pins;  ///< The values for `--discovery-token-ca-cert-hash`.
};

/// Returns a usage error for each invalid option.
[[nodiscard]] std::vector<Error> check_token_options(const TokenOptions& options);
/// The token ID in `text`, which is either an ID or a whole token. The error does not quote `text`,
/// which may be secret.
[[nodiscard]] Result<std::string> token_id(const std::string& text);
[[nodiscard]] Result<RegisterTarget> register_target(const Connection& control_plane);
/// Returns nothing if the Secret does not hold a valid token.
[[nodiscard]] std::optional<StoredToken> read_token(const Object& secret);

/// Fails unless the server is a Karmada control plane. A member has bootstrap tokens too, and those
/// let nodes join it.
[[nodiscard]] Phase require_control_plane();
/// Checks that `register` can work with a token that has these options. `pins` is given when a
/// register command is to be printed, and a problem is then a failure. Without `pins` a problem is
/// a warning.
[[nodiscard]] Phase check_register(const Connection& control_plane, const TokenOptions& options,
                                   const std::vector<std::string>& pins);
[[nodiscard]] Phase create_token(const kubeio::BootstrapToken& token, const TokenOptions& options);
/// Fails if there is no such token.
[[nodiscard]] Phase delete_token(const std::string& id);
/// Fills in `list`, which must outlive the phase. A Secret with an invalid token is left out, with
/// a warning.
[[nodiscard]] Phase list_tokens(TokenList& list);

}  // namespace core
