#include "kubeio/meta/validation.hpp"

#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

using Samples = std::initializer_list<std::string>;

template <class Check>
void check_rule(Check check, Samples good, Samples bad) {
  for (const auto& text : good) {
    CHECK_MESSAGE(check("the input", text), text);
  }
  for (const auto& text : bad) {
    INFO(text);
    const Error error = error_of(check("the input", text));
    CHECK(error.kind == ErrorKind::usage);
    CHECK(error.cause.starts_with("the input \""));
    CHECK_FALSE(has_text(error.cause, "hunter2"));
  }
}

TEST_CASE("DNS labels are validated") {
  check_rule([](auto what, auto text) { return check_dns_label(what, text); },
             {"a", "0", "edge-1", std::string(63, 'a')},
             {"", "Edge", "-a", "a-", "a.b", "a_b", "..", "a/b", "é", std::string(64, 'a')});
  CHECK(error_of(check_dns_label("the name", "abcd", 3)).cause ==
        R"(the name "abcd" is not valid: it has 4 characters, and may have 3 at the most)");
}

TEST_CASE("label keys and values are validated") {
  check_rule(check_label_key, {"a", "A_b.c-d", "example.com/Name", std::string(253, 'a') + "/b"},
             {"", "/a", "a/", "a/b/c", "Example.com/a", "a..b/c", "_a", std::string(64, 'a'),
              std::string(254, 'a') + "/b"});
  check_rule(check_label_value, {"", "v1.2_B-c", std::string(63, 'a')},
             {"-1", "a.", "a b", "a/b", std::string(64, 'a')});
}

TEST_CASE("server URLs are validated, and an error shows no secret") {
  check_rule(check_server_url,
             {"https://h", "http://127.0.0.1:8080", "HTTPS://h:6443/k8s/c1/", "https://[::1]:6443"},
             {"", "h:6443", "ftp://h", "https://", "https:///h", "https:/h", "https://h:port",
              "https://h:70000", "https://a b", "https://h\n", "https://[::1", "https://h#f",
              "https://me:hunter2@h", "me:hunter2@h", "https://h?token=hunter2",
              "https://h?a=me@x&token=hunter2"});
}

TEST_CASE("proxy URLs are validated, and an error shows no secret") {
  check_rule(check_proxy_url, {"http://p:3128", "https://p", "socks5://me:hunter2@p:1080"},
             {"", "p:3128", "socks4://p", "http://", "ftp://me:hunter2@p", "http://me:hunter2@p:x",
              "ftp://me:hunter2?x@p"});
}

}  // namespace
}  // namespace kubeio::test
