#include "core/membership/bootstrap_tokens.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "kubeio/pki/pki.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;

TEST_CASE("every mistake in a token's options is reported at once") {
  const auto errors = [](const TokenOptions& options) {
    return check_token_options(options).size();
  };
  CHECK(errors({0s, {"signing"}}) == 0);
  CHECK(errors({1s, {"authentication"}, {k_default_token_group}}) == 0);
  CHECK(errors({-1h, {"signing", "root"}, {"system:masters", "system:bootstrappers:", ""}}) == 5);
  CHECK(errors({1ms, {}}) == 2);
}

TEST_CASE("a token ID is read from an ID or a token, and an error does not show the secret") {
  CHECK(token_id("abc123").value() == "abc123");
  CHECK(token_id("abc123.0123456789abcdef").value() == "abc123");
  CHECK(token_id("abc123.0123456789abcde").error().cause.find("0123") == std::string::npos);
  CHECK_FALSE(token_id("../abc").has_value());
}

TEST_CASE("register's target is the server without its scheme, and a hash for each CA") {
  const std::string ca = kubeio::make_ca({"ca"}, 1h).value().pem;
  const auto target = register_target({.server = "https://hub:5443/", .ca = ca + ca}).value();
  CHECK(target.api_endpoint == "hub:5443");
  CHECK(target.pins.size() == 2);
  CHECK_FALSE(register_target({.server = "https://hub"}).has_value());
  CHECK_FALSE(register_target({.server = "http://hub", .ca = ca}).has_value());
}

TEST_CASE("a token is created, listed and deleted, on a control plane only") {
  testing::World world;
  const auto run = [&](const Phase& phase) {
    return world.driver.run(Job{"token", {require_control_plane(), phase}});
  };
  const auto token = kubeio::random_bootstrap_token();
  const Phase create = create_token(token, {1h, {"signing"}, {k_default_token_group}, "note"});

  SUBCASE("a server that is not a Karmada control plane") {
    const auto outcome = run(create);
    CHECK(outcome.errors.at(0).kind == ErrorKind::refused);
    CHECK(world.steps.empty());
  }
  SUBCASE("a Karmada control plane") {
    world.control_plane().paths["/apis/cluster.karmada.io"] = "{}";
    world.control_plane().put(kinds::k_secret,
                              testing::object(R"({type: bootstrap.kubernetes.io/token,
        metadata: {namespace: kube-system, name: bootstrap-token-broken}})"));
    CHECK(run(create).steps.size() == 1);
    TokenList list;
    CHECK(run(list_tokens(list)).notes.size() == 1);
    REQUIRE(list.tokens.size() == 1);
    CHECK(list.tokens[0].token.secret.reveal() == token.secret.reveal());
    CHECK(list.tokens[0].usages == std::vector<std::string>{"signing"});
    CHECK(kubeio::format_time(list.tokens[0].expires.value_or(Time{}))
              .starts_with("2030-01-01T01:00"));
    CHECK(run(delete_token(token.id)).steps.size() == 1);
    CHECK(run(delete_token(token.id)).errors.size() == 1);
  }
}
