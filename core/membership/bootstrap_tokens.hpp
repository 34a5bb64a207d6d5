#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"
#include "kubeio/kubeconfig/bootstrap_token.hpp"

// Bootstrap tokens on the control plane, with which pull members register.
namespace core {

inline constexpr const char* k_default_token_group =
    "system:bootstrappers:karmada:default-cluster-token";

struct TokenOptions {
  Duration ttl{};  ///< Zero: it never expires.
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
  std::string endpoint;  ///< HOST:PORT.
  std::vector<std::string> pins;
};

/// Every usage error.
[[nodiscard]] std::vector<Error> check_token_options(const TokenOptions& options);
/// The ID from an ID or a whole token. The error does not repeat the text.
[[nodiscard]] Result<std::string> token_id(const std::string& text);
[[nodiscard]] Result<RegisterTarget> register_target(const Connection& control_plane);
/// Nothing, if the Secret does not hold a valid token.
[[nodiscard]] std::optional<StoredToken> read_token(const Object& secret);

/// Refuses any other server: a member has bootstrap tokens too, which admit nodes.
[[nodiscard]] Stage require_control_plane();
/// Checks that `register` can work with such a token. With the `pins` of a register command that
/// is to be printed it fails if not, and without any it warns.
[[nodiscard]] Stage check_register(const Connection& control_plane, const TokenOptions& options,
                                   const std::vector<std::string>& pins);
[[nodiscard]] Stage create_token(const kubeio::BootstrapToken& token, const TokenOptions& options);
/// Fails if there is no such token.
[[nodiscard]] Stage delete_token(const std::string& id);
/// Fills in `list`, which must outlive the stage. A Secret with an invalid token gets a warning.
[[nodiscard]] Stage list_tokens(TokenList& list);

}  // namespace core
