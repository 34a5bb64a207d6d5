// Tests loading and writing kubeconfigs, and the file helpers that they use.
#include "kubeio/kubeconfig/kubeconfig.hpp"

#include <cstdlib>
#include <filesystem>

#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/pki/pki.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

constexpr const char* k_server = "server: 'https://hub.test'";
constexpr const char* k_oidc =
    "auth-provider: {name: oidc, config: {idp-issuer-url: 'https://idp.test', client-id: c";
constexpr const char* k_beta_exec = "apiVersion: client.authentication.k8s.io/v1beta1";

/// A kubeconfig with one context. The cluster's fields are on line 6, and the user's on line 9.
std::string config_with(const std::string& cluster, const std::string& user) {
  return "current-context: main\ncontexts:\n- {name: main, context: {cluster: hub, user: me}}\n"
         "clusters:\n- name: hub\n  cluster: {" +
         cluster +
         "}\n"
         "users:\n- name: me\n  user: {" +
         user + "}\n";
}

/// A temporary directory that holds a CA certificate, a client certificate and the client's key.
struct Home {
  Home() {
    REQUIRE(mkdtemp(root.data()) != nullptr);
    write("kube/ca.crt", authority.pem);
    write("kube/me.crt", client.pem);
    write("kube/me.key", client.key.reveal());
  }
  ~Home() {
    std::error_code ignored;
    fs::remove_all(root, ignored);
  }

  std::string write(const std::string& name, std::string_view content) {
    const auto path = root + "/" + name;
    fs::create_directories(fs::path(path).parent_path());
    REQUIRE(write_private_file(path, content));
    return path;
  }

  Result<KubeContext> load(const std::string& text, const std::string& context = "") {
    return load_kubeconfig({.file = write("kube/config", text), .context = context}, {});
  }

  Connection connect_as(const std::string& user) {
    return value_of(load(config_with(k_server, user))).connection;
  }

  [[nodiscard]] Result<KubeContext> search(const StringMap& environment,
                                           const std::string& context = "") const {
    return load_kubeconfig({.context = context, .service_account_directory = root + "/account"},
                           environment);
  }

  std::string root = fs::temp_directory_path() / "kubeconfig-XXXXXX";
  KeyPair authority = value_of(make_ca({"ca"}, 1h));
  KeyPair client = value_of(issue_certificate(authority, {"me"}, {}, 1h));
};

TEST_CASE_FIXTURE(Home, "a private file is replaced whole, and only its owner may read it") {
  const auto path = write("out/secret", "the first, longer text");
  fs::permissions(path, fs::perms::all);
  const std::string content(100'000, '\0');
  REQUIRE(write_private_file(path, content));
  CHECK(value_of(read_file(path)) == content);
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  check_mentions(error_of(write_private_file(root + "/none/x", "")), {root + "/none/x"});
  check_mentions(error_of(write_private_file(root + "/out", "")), {"is a directory"});
  CHECK(std::distance(fs::directory_iterator(root), fs::directory_iterator()) == 2);
}

TEST_CASE_FIXTURE(Home, "a file that cannot be read is a usage error") {
  const Error missing = error_of(read_file(root + "/none"));
  CHECK(missing.kind == ErrorKind::usage);
  CHECK(missing.object == root + "/none");
  CHECK(missing.reason == k_no_such_file);
  check_mentions(error_of(read_file(root)), {"is a directory"});
  fs::resize_file(write("image", ""), 65 << 20);
  check_mentions(error_of(read_file(root + "/image")), {"too large"});
}

TEST_CASE("an environment variable may have '=' in its value") {
  setenv("KUBEIO_TEST_VARIABLE", "a=b", 1);
  CHECK(read_environment()["KUBEIO_TEST_VARIABLE"] == "a=b");
  unsetenv("KUBEIO_TEST_VARIABLE");
}

TEST_CASE_FIXTURE(Home, "relative paths start at the kubeconfig, not at the working directory") {
  write("keys/me.key", client.key.reveal());
  const auto text =
      config_with(std::string(k_server) + ", certificate-authority: ca.crt",
                  "client-certificate: " + root + "/kube/me.crt, client-key: ../keys/me.key");
  const auto path = fs::relative(write("kube/config", text));
  const auto context = value_of(load_kubeconfig({.file = path}, {}));
  CHECK(context.name == "main");
  CHECK(context.cluster_name == "hub");
  CHECK(context.ns == "default");
  CHECK(context.connection == Connection{.server = "https://hub.test",
                                         .ca = authority.pem,
                                         .client_certificate = client.pem,
                                         .client_key = client.key});

  fs::create_symlink(root + "/kube/config", root + "/link");
  check_mentions(
      error_of(load_kubeconfig({.file = root + "/link"}, {})),
      {root + "/link:6", root + "/ca.crt", "no such file", "kubeconfig's own directory"});
}

TEST_CASE_FIXTURE(Home, "in a KUBECONFIG list, the first file to set a value or a name wins") {
  const auto first = write("a/config", R"(
current-context: one
contexts: [{name: one, context: {cluster: hub, user: me, namespace: team}}]
clusters: [{name: hub, cluster: {server: 'https://first.test'}}])");
  const auto second = write("b/config", R"(
current-context: two
contexts: [{name: two, context: {cluster: hub}}]
clusters: [{name: hub, cluster: {server: 'https://second.test', tls-server-name: second}}]
users: [{name: me, user: {tokenFile: token}}])");
  const auto token = write("b/token", "secret\n");
  const StringMap list = {
      {"KUBECONFIG", join({"", root + "/none", write("empty", ""), first, second, first}, ":")}};

  const auto context = value_of(search(list));
  CHECK(context.name == "one");
  CHECK(context.ns == "team");
  CHECK(context.connection == Connection{.server = "https://first.test",
                                         .token = Sensitive("secret"),
                                         .token_file = token});
  CHECK(value_of(search(list, "two")).connection.server == "https://first.test");
  CHECK(value_of(search({{"KUBECONFIG", second + ":" + first}})).connection.server ==
        "https://second.test");

  const Error unknown = error_of(search(list, "three"));
  CHECK(unknown.reason == k_no_such_context);
  check_mentions(unknown, {first, second, R"(no context "three")", "one, two"});
  check_mentions(error_of(search({{"KUBECONFIG", first + ":" + write("bad", "{")}})),
                 {root + "/bad"});
}

TEST_CASE_FIXTURE(Home, "--kubeconfig comes first, then KUBECONFIG, then the home directory") {
  write(".kube/config", config_with("server: 'https://home.test'", ""));
  const auto listed = write("listed", config_with("server: 'https://listed.test'", ""));
  const auto flag = write("flag", config_with("server: 'https://flag.test'", ""));
  const StringMap both = {{"HOME", root}, {"KUBECONFIG", listed}};
  CHECK(value_of(load_kubeconfig({.file = flag}, both)).connection.server == "https://flag.test");
  CHECK(value_of(search(both)).connection.server == "https://listed.test");
  CHECK(value_of(search({{"HOME", root}, {"KUBECONFIG", ""}})).connection.server ==
        "https://home.test");
  check_mentions(error_of(search({{"HOME", root}, {"KUBECONFIG", root + "/none"}})),
                 {root + "/none"});
  check_mentions(error_of(load_kubeconfig({.file = root + "/none"}, both)), {root + "/none"});
  check_mentions(error_of(load_kubeconfig({.file = flag + ":" + listed}, {})), {"only KUBECONFIG"});
}

TEST_CASE_FIXTURE(Home, "with no configuration, only KUBERNETES_MASTER gives a server") {
  const Error error = error_of(search({{"HOME", root}}));
  CHECK(error.kind == ErrorKind::usage);
  check_mentions(error, {root + "/.kube/config", "--kubeconfig"});
  check_mentions(error_of(search({})), {"no kubeconfig"});

  StringMap environment = {{"KUBERNETES_MASTER", "master.test:8080"}, {"HOME", root}};
  CHECK(value_of(search(environment)).connection.server == "http://master.test:8080");
  write(".kube/config", config_with("", ""));
  CHECK(value_of(search(environment)).connection.server == "http://master.test:8080");
  write(".kube/config", config_with(k_server, ""));
  CHECK(value_of(search(environment)).connection.server == "https://hub.test");
}

TEST_CASE_FIXTURE(Home, "the in-cluster config is used only if there is no kubeconfig or context") {
  StringMap pod = {
      {"KUBERNETES_SERVICE_HOST", "fd00::1"}, {"KUBERNETES_SERVICE_PORT", "443"}, {"HOME", root}};
  CHECK_FALSE(search(pod));
  const auto token = write("account/token", "secret");
  write("account/ca.crt", authority.pem);
  write("account/namespace", "agents\n");
  CHECK(value_of(search(pod)).ns == "agents");
  CHECK(value_of(search(pod)).connection == Connection{.server = "https://[fd00::1]:443",
                                                       .ca = authority.pem,
                                                       .token = Sensitive("secret"),
                                                       .token_file = token});
  pod["POD_NAMESPACE"] = "other";
  CHECK(value_of(search(pod)).ns == "other");

  CHECK_FALSE(search(pod, "main"));
  CHECK_FALSE(load_kubeconfig(
      {.file = write("empty", ""), .service_account_directory = root + "/account"}, pod));
  write(".kube/config", config_with(k_server, ""));
  CHECK(value_of(search(pod)).connection.server == "https://hub.test");
}

TEST_CASE_FIXTURE(Home, "a cluster's settings, basic auth and impersonation reach the connection") {
  const auto text = config_with(
      "server: 'https://hub.test/k8s/c1', insecure-skip-tls-verify: yes, tls-server-name: api, "
      "proxy-url: 'socks5://proxy.test', disable-compression: true, unknown: 1",
      "username: u, password: p, as: jo, as-uid: '7', as-groups: [a, b], as-user-extra: {x.io/k: "
      "[v]}");
  CHECK(value_of(load(text)).connection ==
        Connection{.server = "https://hub.test/k8s/c1",
                   .insecure = true,
                   .tls_server_name = "api",
                   .proxy_url = "socks5://proxy.test",
                   .disable_compression = true,
                   .username = "u",
                   .password = Sensitive("p"),
                   .impersonate = {"jo", "7", {"a", "b"}, {{"x.io/k", {"v"}}}}});
}

TEST_CASE_FIXTURE(Home, "credentials are chosen as kubectl chooses them") {
  write("kube/token", " from-file\n");
  write("kube/both.pem", client.key.reveal() + client.pem);
  const std::string oidc = std::string(k_oidc) + ", id-token: e30.e30.x}}";
  CHECK(connect_as("token: inline, tokenFile: token").token.reveal() == "from-file");
  CHECK(connect_as("token: inline, tokenFile: none").token.reveal() == "inline");
  CHECK(connect_as(oidc).oidc == OidcProvider{.issuer = "https://idp.test",
                                              .client_id = "c",
                                              .tokens = {Sensitive("e30.e30.x")},
                                              .file = root + "/kube/config",
                                              .user = "me"});
  CHECK_FALSE(connect_as("token: inline, " + oidc).oidc);
  CHECK(value_of(parse_stored_kubeconfig(config_with(k_server, oidc))).connection ==
        Connection{.server = "https://hub.test", .token = Sensitive("e30.e30.x")});
  CHECK(connect_as("client-certificate: both.pem, client-key: both.pem").client_certificate ==
        client.pem);
  for (const std::string fixed :
       {"token: t", "username: u", "client-certificate: me.crt, client-key: me.key"}) {
    CHECK_FALSE(connect_as(fixed + ", exec: {command: login, " + k_beta_exec + "}").exec);
  }
  CHECK(value_of(load(config_with("server: 'http://hub.test'", "token: t"))).connection ==
        Connection{.server = "http://hub.test"});
}

TEST_CASE_FIXTURE(Home, "an undefined user is anonymous, and other contexts are not checked") {
  const auto context = value_of(load(R"({"current-context": "a", "users": null,
    "contexts": [{"name": "a", "context": {"cluster": "a", "user": "gone"}}, {"name": "b"}],
    "clusters": [{"name": "a", "cluster": {"server": "https://a.test"}},
                 {"name": "b", "cluster": {"certificate-authority": "none"}}]})"));
  CHECK(context.connection == Connection{.server = "https://a.test"});
}

TEST_CASE_FIXTURE(Home, "an exec plugin is read with its cluster's extension") {
  const auto text = config_with(
      std::string(k_server) +
          ", extensions: [{name: client.authentication.k8s.io/exec, extension: {a: 1}}]",
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./bin/login, args: [get, '1'], "
      "env: [{name: A, value: b}], installHint: hint, interactiveMode: Never, provideClusterInfo: "
      "true}");
  CHECK(value_of(load(text)).connection.exec == ExecPlugin{"client.authentication.k8s.io/v1",
                                                           root + "/kube/bin/login",
                                                           {"get", "1"},
                                                           {{"A", "b"}},
                                                           "hint",
                                                           ExecPlugin::Interactive::never,
                                                           true,
                                                           R"({"a":1})"});
  CHECK(connect_as(std::string("exec: {command: login, ") + k_beta_exec + "}").exec ==
        ExecPlugin{.api_version = "client.authentication.k8s.io/v1beta1", .command = "login"});
}

struct Mistake {
  std::string text;
  std::string cause;
};

void check_mistake(const Error& error, const std::string& place, const std::string& cause) {
  CHECK(error.kind == ErrorKind::usage);
  CHECK(error.object == place);
  check_mentions(error, {cause});
  CHECK_FALSE(error.next.empty());
  CHECK_FALSE(has_text(printed(error), "hunter2"));
}

TEST_CASE_FIXTURE(Home, "a mistake in a cluster is reported at its line") {
  const std::string server = std::string(k_server) + ", ";
  const Mistake mistakes[] = {
      {"", R"(cluster "hub": it has no server)"},
      {"server: 'https://me:hunter2#@hub.test'", "is not valid"},
      {"server: [a]", "server must be a string, but is a list"},
      {server + "proxy-url: 'ftp://me:hunter2@p'", "socks5"},
      {server + "insecure-skip-tls-verify: 'true'", "must be a boolean"},
      {server + "insecure-skip-tls-verify: true, certificate-authority: ca.crt", "both"},
      {server + "certificate-authority: ca.crt, certificate-authority-data: Zm9v", "both"},
      {server + "certificate-authority: ~/ca.crt", "expands neither"},
      {server + "certificate-authority: me.key",
       root + "/kube/me.key: it holds no PEM certificate"},
      {server + "certificate-authority-data: DATA+OMITTED!", "not base64"}};
  for (const auto& mistake : mistakes) {
    INFO(mistake.text);
    check_mistake(error_of(load(config_with(mistake.text, ""))), root + "/kube/config:6",
                  mistake.cause);
  }
}

TEST_CASE_FIXTURE(Home, "a mistake in a user is reported at its line, with no secret") {
  write("kube/other.key", authority.key.reveal());
  write("kube/empty", "\n");
  const std::string certificate = "client-certificate: me.crt, ";
  const std::string exec = std::string("exec: {") + k_beta_exec;
  const Mistake mistakes[] = {
      {certificate, R"(user "me": it has a client certificate and no key)"},
      {certificate + "client-key: other.key", "not the key of the client certificate"},
      {certificate + "client-key: none.key", root + "/kube/none.key"},
      {certificate + "client-key-data: hunter2", "client-key-data is not base64"},
      {certificate + "client-key-data: " + encode_base64("hunter2"), "no PEM private key"},
      {"client-certificate-data: Zm9v, client-key: me.key", "no PEM certificate"},
      {"token: 123456", "in quotes"},
      {R"(token: "hunter2\nX: y")", "line break"},
      {"token: hunter2, password: hunter2", "both"},
      {"tokenFile: none", root + "/kube/none"},
      {"tokenFile: empty", "is empty"},
      {"as-groups: [a]", "need a user"},
      {R"(as: "a\r\nb")", "line break"},
      {"auth-provider: {name: gcp}", R"("gcp" is not supported)"},
      {"auth-provider: {name: oidc, config: {refresh-token: hunter2}}", "no idp-issuer-url"},
      {std::string(k_oidc) + "}}", "no id-token"},
      {std::string(k_oidc) + ", id-token: hunter2}}", "not a JWT"},
      {"auth-provider: {name: oidc}, exec: {}", "both"},
      {exec + "}", "no command"},
      {exec + ", command: a, args: [1]}", "exec.args.0 must be a string"},
      {exec + ", command: a, env: [{value: hunter2}]}", "no name"},
      {exec + ", command: a, interactiveMode: Maybe}", "Maybe"},
      {"exec: {command: a, apiVersion: client.authentication.k8s.io/v1}",
       "requires exec.interactiveMode"},
      {"exec: {command: a, apiVersion: client.authentication.k8s.io/v1alpha1}", "not supported"}};
  for (const auto& mistake : mistakes) {
    INFO(mistake.text);
    check_mistake(error_of(load(config_with(k_server, mistake.text))), root + "/kube/config:9",
                  mistake.cause);
  }
}

TEST_CASE_FIXTURE(Home, "a mistake in a kubeconfig as a whole names the file") {
  const std::pair<std::string, Mistake> mistakes[] = {
      {"", {"", "defines no context"}},
      {"", {"hunter2", "not a kubeconfig"}},
      {"", {"a: 1\nb: c: hunter2", "not valid YAML at line 2"}},
      {"",
       {"contexts: [{name: a}, {name: b}]",
        "no current-context; choose one of its contexts: a, b"}},
      {":2", {"apiVersion: v1\nkind: Pod", R"(its kind is "Pod")"}},
      {":1", {"clusters: {a: b}", "clusters must be a list"}},
      {":3", {"users:\n- name: a\n- name: a", R"(user "a" is defined twice)"}},
      {":2", {"contexts: [{name: a}]\ncurrent-context: b", R"("b" is not defined)"}},
      {":6",
       {"current-context: a\ncontexts:\n- name: a\n  context:\n    user: u\n    cluster: x\n"
        "clusters: [{name: hub}]",
        R"(cluster "x" is not defined; add it, or name one that is: hub)"}}};
  for (const auto& row : mistakes) {
    INFO(row.second.text);
    check_mistake(error_of(load(row.second.text)), root + "/kube/config" + row.first,
                  row.second.cause);
  }
}

TEST_CASE_FIXTURE(Home, "a kubeconfig from a server may name no file or program") {
  const auto ca = std::string(k_server) + ", certificate-authority: " + root + "/kube/ca.crt";
  const auto certificate = "client-certificate-data: " + encode_base64(client.pem);
  for (const auto& text :
       {config_with(ca, ""), config_with(k_server, "tokenFile: " + write("token", "t")),
        config_with(k_server, certificate + ", client-key: " + root + "/kube/me.key"),
        config_with(k_server, std::string("exec: {command: login, ") + k_beta_exec + "}")}) {
    INFO(text);
    CHECK(load(text));
    check_mentions(error_of(parse_stored_kubeconfig(text)), {"this machine"});
  }
}

TEST_CASE("a stored kubeconfig without contexts uses its only cluster") {
  const std::string text = "clusters:\n- cluster: {server: 'https://hub.test'}\n";
  CHECK(value_of(parse_stored_kubeconfig(text)).connection.server == "https://hub.test");
  CHECK_FALSE(parse_stored_kubeconfig(text + "- name: second\n"));
  CHECK(error_of(parse_stored_kubeconfig(text, "main")).reason == k_no_such_context);
}

TEST_CASE_FIXTURE(Home, "a written kubeconfig reads back the same, whatever its names look like") {
  for (const auto& connection : {Connection{.server = "https://hub.test",
                                .ca = authority.pem,
                                .tls_server_name = "api",
                                .client_certificate = client.pem,
                                .client_key = client.key},
                                 Connection{.server = "https://[::1]:6443",
                                 .insecure = true,
                                 .proxy_url = "http://proxy.test",
                                 .token = Sensitive("123456")}}) {
    const auto text = write_kubeconfig({"no", "1e3", "010", connection}, "null");
    const auto context = value_of(parse_stored_kubeconfig(text.reveal()));
    CHECK(Texts{context.name, context.cluster_name, context.ns} == Texts{"no", "1e3", "010"});
    CHECK(context.connection == connection);
  }
}

}  // namespace
}  // namespace kubeio::test
