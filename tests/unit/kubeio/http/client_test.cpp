#include <cstdio>
#include <cstdlib>

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/os/http_server.hpp"
#include "kubeio/rest/reads.hpp"
#include "scripted_server.hpp"

namespace kubeio::remote {
namespace {

using namespace std::chrono_literals;
using Text = std::string;

struct Fixture : ScriptedServer {
  Fixture() { ::close(::mkstemp(file.data())); }
  ~Fixture() { std::remove(file.c_str()); }

  Client& client() {
    if (!opened) {
      opened.emplace(loop, connection, options, limits);
    }
    return *opened;
  }

  Result<Text> send(const Text& method = "GET") {
    return await<Text>(loop, [&](auto reply) {
      return client().send(Request{.method = method, .path = "/x"}, reply);
    });
  }

  /// Sends `count` requests at once, and returns how many succeeded.
  int send_many(int count) {
    int answered = 0;
    int succeeded = 0;
    std::vector<CancelHandle> calls(count);
    for (CancelHandle& call : calls) {
      call = client().send(Request{.path = "/x"}, [&](const Result<Text>& result) {
        ++answered;
        succeeded += result ? 1 : 0;
      });
    }
    run_until([&] { return answered == count; });
    return succeeded;
  }

  void use_plugin(const Text& shell) {
    connection.exec = {.api_version = "v", .command = "sh", .args = {"-c", shell, file}};
  }

  /// Uses a credential plugin that returns the token t1 on its first run, then t2, and so on.
  void use_counting_plugin(const Text& more_status = "") {
    use_plugin(R"(echo "$KUBERNETES_EXEC_INFO $A $B" >>"$0"
      printf '{"kind":"ExecCredential","apiVersion":"v","status":{"token":"t%d")" +
               more_status + R"(}}' $(wc -l <"$0"))");
  }

  Text file = P_tmpdir "/musterctl-test-XXXXXX";
  Text log;
  Text warnings;
  RemoteOptions options{.user_agent = "test/1",
                        .environment = {{"PATH", "/usr/bin:/bin"}, {"A", "old"}, {"B", "kept"}},
                        .log = [this](const Text& line) { log += line + "\n"; },
                        .warn = [this](const Text& text) { warnings += text + "|"; }};
  Limits limits;
  std::optional<Client> opened;
};

TEST_CASE_FIXTURE(Fixture,
                  "a request has the path prefix and credentials, and the log has no secret") {
  const Text address = connection.server;
  connection.server.insert(7, "me:hush@");
  connection.server += "/k8s/c1/";
  connection.token = Sensitive("hush\n");
  connection.impersonate = {"ann", "7", {"a", "b"}, {{"x/y", {"z"}}}};
  script = {http(200, "hush")};
  CHECK(send().value() == "hush");
  for (const Text line :
       {"GET /k8s/c1/x HTTP/1.1", "Authorization: Bearer hush", "User-Agent: test/1",
        "Impersonate-User: ann", "Impersonate-Uid: 7", "Impersonate-Group: a",
        "Impersonate-Group: b", "Impersonate-Extra-x%2Fy: z"}) {
    CHECK_MESSAGE(holds(requests.at(0), line + "\r\n"), line);
  }
  CHECK(log.starts_with("GET " + address + "/k8s/c1/x 200 in "));
  CHECK_FALSE(holds(log, "hush"));
}

TEST_CASE_FIXTURE(Fixture, "the server for health checks can share an event loop with a client") {
  const auto server =
      serve_pages(loop, "127.0.0.1:0", {{"/x", [] { return kubeio::Page{.body = "ok"}; }}});
  connection.server = "http://" + server.value().address;
  CHECK(send().value() == "ok");
  CHECK(send("POST").error().status == 405);
}

TEST_CASE_FIXTURE(Fixture, "basic auth takes precedence over a credential plugin") {
  use_plugin("exit 1");
  connection.username = "a";
  connection.password = Sensitive("b");
  script = {http(200, "")};
  CHECK(send());
  CHECK(holds(requests.at(0), "Authorization: Basic YTpi\r\n"));
}

TEST_CASE_FIXTURE(Fixture, "no request is sent if the connection's settings are invalid") {
  SUBCASE("a token with a line break") {
    connection.token = Sensitive("a\r\nB: c");
  }
  SUBCASE("a user with a line break") {
    connection.impersonate.user = "a\nB: c";
  }
  SUBCASE("an empty token file") {
    connection.token_file = file;
  }
  SUBCASE("a missing token file") {
    connection.token_file = file + "-missing";
  }
  SUBCASE("a scheme other than http or https") {
    connection.server.replace(0, 4, "ftp");
  }
  const auto result = send();
  REQUIRE_FALSE(result);
  CHECK(result.error().kind == ErrorKind::usage);
  CHECK(requests.empty());
}

TEST_CASE_FIXTURE(Fixture, "a proxy is asked for the real host, and gets only its own headers") {
  connection.proxy_url = connection.server;
  connection.proxy_headers = {{"X-Door", "open"}};
  connection.server = "https://127.0.0.1:" + connection.server.substr(17);
  connection.tls_server_name = "other.test";
  connection.token = Sensitive("hush");
  script = {http(403, "")};
  const auto result = send();
  REQUIRE_FALSE(result);
  CHECK(holds(result.error().cause, "through the proxy 127.0.0.1:"));
  CHECK(requests.at(0).starts_with("CONNECT 127.0.0.1:"));
  CHECK(holds(requests.at(0), "X-Door: open"));
  CHECK_FALSE(holds(requests.at(0), "hush"));
}

TEST_CASE_FIXTURE(Fixture,
                  "a request is retried a limited number of times, and only if that is safe") {
  const Text again = http(429, "", "Retry-After: 0\r\n");
  const struct {
    Text method;
    Text answer;
    std::size_t attempts;
    int status;
  } cases[] = {
      {"POST", again, 11, 429},
      {"GET", http(503, ""), 1, 503},
      {"GET", http(503, "", "Retry-After: 3600\r\n"), 1, 503},
      {"GET", http(403, "", "Retry-After: 0\r\n"), 1, 403},
      {"GET", http(401, ""), 1, 401},
      {"GET", http(302, "", "Location: /y\r\n"), 1, 302},
      {"GET", k_hang_up, 4, 0},
      {"POST", k_hang_up, 1, 0},
  };
  for (const auto& row : cases) {
    INFO(row.method, " ", row.answer);
    requests.clear();
    script.assign(20, row.answer);
    const auto result = send(row.method);
    REQUIRE_FALSE(result);
    CHECK(result.error().status == row.status);
    CHECK(requests.size() == row.attempts);
  }
  script = {k_hang_up, again, http(200, "at last")};
  CHECK(send().value() == "at last");
}

TEST_CASE_FIXTURE(Fixture, "a refused connection fails all queued requests, with no retry") {
  stop_listening();
  const auto result = send();
  REQUIRE_FALSE(result);
  CHECK(result.error().reason == k_unreachable);
  CHECK(result.error().cause == "cannot reach " + connection.server + ": connection refused");
  CHECK(split(trim(log), '\n').size() == 1);
  CHECK(send_many(1000) == 0);
  CHECK(split(trim(log), '\n').size() <= 1 + limits.in_flight);
}

TEST_CASE_FIXTURE(Fixture,
                  "requests in flight are limited, and cancelling one lets the next start") {
  limits.in_flight = 2;
  std::vector<CancelHandle> calls;
  for (const char* path : {"/0", "/1", "/2", "/3"}) {
    calls.push_back(client().send(Request{.path = path}, [](const auto&) { FAIL("answered"); }));
  }
  run_until([&] { return requests.size() == 2; });
  run_for(20ms);
  CHECK(requests.size() == 2);
  calls[0] = calls[2] = nullptr;
  run_until([&] { return requests.size() == 3; });
  CHECK(requests[2].starts_with("GET /3 "));
  calls.clear();
  run_until([&] { return open_connections() == 0; });
  script.assign(50, http(200, ""));
  CHECK(send_many(50) == 50);
}

TEST_CASE_FIXTURE(Fixture,
                  "a request to a silent server times out, and the next request succeeds") {
  limits.request = 500ms;
  script = {k_silence, http(200, "")};
  const auto result = send();
  REQUIRE_FALSE(result);
  CHECK(result.error().reason == k_unreachable);
  CHECK(result.error().cause == connection.server + " did not answer within 500ms");
  CHECK(send());
}

TEST_CASE_FIXTURE(Fixture, "a stream ends when its server no longer answers a probe") {
  limits.request = 500ms;
  limits.quiet = 10ms;
  script = {stream(), http(401, "")};
  CHECK(await<Text>(loop, [&](auto reply) {
    return client().send(Request{.path = "/x", .on_data = [](const Text&) {}}, reply);
  }));
  REQUIRE(requests.size() >= 3);  // Any answer, even a refusal, keeps the stream open.
  CHECK(requests[2].starts_with("GET /version "));
}

TEST_CASE_FIXTURE(Fixture, "a reply's size is bounded") {
  limits.reply_bytes = 100;
  script = {http(200, Text(101, 'x')), http(200, "", "Warning: " + Text(101, 'x') + "\r\n")};
  while (!script.empty()) {
    const auto result = send();
    REQUIRE_FALSE(result);
    CHECK(result.error().cause.ends_with("is larger than 100 bytes"));
  }
}

TEST_CASE_FIXTURE(Fixture, "a list of objects too large for one reply is read in small pages") {
  limits.reply_bytes = 100;
  script = {http(200, Text(101, 'x')), http(200, R"({"items": [{"metadata": {}}]})")};
  const auto all = await<Page>(loop, [&](auto reply) {
    return list_objects(client(), {.type = {"v1", "Node", "nodes"}}, reply);
  });
  CHECK(all.value().items.size() == 1);
  CHECK(holds(requests.at(1), "limit=20 "));
}

TEST_CASE_FIXTURE(Fixture, "a plugin is killed when its time is up") {
  limits.plugin = 50ms;
  for (const char* shell : {"exec sleep 600", "exec sleep 600 >&-"}) {
    opened.reset();
    use_plugin(shell);
    const auto result = send();
    REQUIRE_FALSE(result);
    CHECK(result.error().cause == "the credential plugin sh did not finish within 50ms");
    CHECK(::waitpid(-1, nullptr, WNOHANG) == -1);
  }
}

TEST_CASE_FIXTURE(Fixture, "no request is sent if libcurl rejects a certificate") {
  connection.server.insert(4, "s");
  connection.ca.assign(9'000'000, 'x');
  const auto result = send();
  REQUIRE_FALSE(result);
  CHECK(result.error().next == "keep each below 8 MB");
  CHECK(open_connections() == 0);
}

TEST_CASE_FIXTURE(Fixture, "each warning about a write is passed on once") {
  const Text warned = http(200, "", "Warning: 299 - \"a\"\r\nWarning: 299 - \"b\"\r\n");
  script = {http(200, "", "Warning: 299 - \"read\"\r\n"), warned, warned};
  CHECK((send() && send("PUT") && send("PUT")));
  CHECK(warnings == "a|b|");
}

TEST_CASE_FIXTURE(Fixture,
                  "the server's time is the local time until a Date header differs from it") {
  const Time before = loop.now();
  CHECK(client().server_time() >= before);
  script = {http(200, "", "Date: Sat, 01 Jan 2000 00:00:00 GMT\r\n"),
            http(200, "", "Date: Fri, 01 Jan 2100 00:00:00 GMT\r\n")};
  for (const Text day : {"2000-01-01T00:0", "2100-01-01T00:0"}) {
    CHECK(send());
    CHECK(format_time(client().server_time()).starts_with(day));
  }
}

TEST_CASE_FIXTURE(Fixture,
                  "a token file takes precedence over a token, and is read again after a 401") {
  connection.token = Sensitive("inline");
  connection.token_file = file;
  REQUIRE(write_private_file(file, "one\n"));
  script = {http(200, ""), http(401, ""), http(200, "")};
  CHECK(send());
  REQUIRE(write_private_file(file, "two"));
  CHECK(send());
  CHECK(holds(requests.at(0), "Bearer one\r\n"));
  CHECK(holds(requests.at(2), "Bearer two\r\n"));
}

TEST_CASE_FIXTURE(Fixture, "a plugin runs once for many requests, and again after a 401") {
  use_counting_plugin();
  connection.exec->env = {{"A", "new"}};
  connection.exec->interactive = ExecPlugin::Interactive::never;
  connection.exec->provide_cluster_info = true;
  connection.exec->cluster_config = "[1]";
  script.assign(40, http(200, ""));
  CHECK(send_many(40) == 40);
  CHECK(read_file(file).value() ==
        R"({"apiVersion":"v","kind":"ExecCredential","spec":{"cluster":{"config":[1],"server":")" +
            connection.server + "\"},\"interactive\":false}} new kept\n");
  script.assign(3, http(401, ""));
  CHECK_FALSE(send("POST"));
  REQUIRE(requests.size() == 42);
  CHECK(holds(requests[40], "Bearer t1\r\n"));
  CHECK(holds(requests[41], "Bearer t2\r\n"));
}

TEST_CASE_FIXTURE(Fixture, "a plugin runs again once its credential has expired") {
  use_counting_plugin(R"(,"expirationTimestamp":"2000-01-01T00:00:00Z")");
  script.assign(2, http(200, ""));
  CHECK((send() && send()));
  CHECK(holds(requests.at(1), "Bearer t2\r\n"));
}

TEST_CASE_FIXTURE(Fixture, "the error says how a credential plugin has failed") {
  const std::pair<Text, Text> cases[] = {
      {"exit 3", "exited with 3"},
      {"echo hush", "did not print an ExecCredential in JSON"},
      {"kill -PIPE $$", "was ended by signal 13"},
      {"exec yes", "printed more than 1 MiB"},
  };
  for (const auto& [shell, cause] : cases) {
    opened.reset();
    use_plugin(shell);
    const auto result = send();
    REQUIRE_FALSE(result);
    CHECK(result.error().cause == "the credential plugin sh " + cause);
  }
  opened.reset();
  connection.exec = {.command = file + "-missing", .install_hint = "get it\n"};
  const auto result = send();
  REQUIRE_FALSE(result);
  CHECK(result.error().next == "get it");
  CHECK(requests.empty());
}

TEST_CASE_FIXTURE(Fixture,
                  "a hanging plugin does not block the loop, and is killed with its client") {
  use_plugin("echo $$ >\"$0\"; exec sleep 600");
  CancelHandle call = client().send(Request{.path = "/x"}, [](const auto&) { FAIL("answered"); });
  while (read_file(file).value().empty()) {
    run_for(5ms);
  }
  call.reset();
  opened.reset();
  CHECK(::getpgid(std::stoi(read_file(file).value())) == -1);
}

}  // namespace
}  // namespace kubeio::remote
