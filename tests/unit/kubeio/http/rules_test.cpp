// Tests the parts of the client that need no server: choosing a proxy, building requests and
// decoding replies.
#include <doctest/doctest.h>

#include "kubeio/base/text.hpp"
#include "kubeio/http/exec_plugin.hpp"
#include "kubeio/http/proxy.hpp"
#include "kubeio/http/status.hpp"
#include "kubeio/rest/discovery.hpp"
#include "kubeio/rest/replies.hpp"
#include "kubeio/rest/requests.hpp"

namespace kubeio::remote {
namespace {

using Text = std::string;

const ResourceType k_secret_type{"v1", "Secret", "secrets", true};
const ResourceType k_namespaces{"v1", "Namespace", "namespaces", false};
const ResourceType k_deployments{"apps/v1", "Deployment", "deployments", true};

TEST_CASE("NO_PROXY follows Go's rules") {
  const struct {
    const char* server;
    const char* no_proxy;
    bool direct;
  } cases[] = {
      {"https://a.test", "", false},
      {"https://localhost:6443", "", true},
      {"https://127.8.0.1", "", true},
      {"https://[::1]:6443", "", true},
      {"https://a.test", "*", true},
      {"https://A.test", "x, a.TEST ,", true},
      {"https://b.a.test", "a.test", true},
      {"https://ba.test", "a.test", false},
      {"https://a.test", ".a.test", false},
      {"https://b.a.test", ".a.test", true},
      {"https://a.test", "*.a.test", false},
      {"https://b.a.test", "*.a.test", true},
      {"https://a.test", "a.test:443", true},
      {"https://a.test:6443", "a.test:443", false},
      {"https://192.0.2.7", "192.0.2.7", true},
      {"https://192.0.2.7", "2.7", false},
      {"https://192.0.2.7", "192.0.2.0/29", true},
      {"https://192.0.2.8", "192.0.2.0/29", false},
      {"https://192.0.2.7", "192.0.2.7/33,192.0.2.7/,/", false},
      {"https://a.test", "0.0.0.0/0", false},
      {"https://[2001:db8::1]", "2001:db8::/32", true},
      {"https://[2001:db8::1]", "2001:db8:0::1", true},
      {"https://[2001:db8::1]:1", "[2001:db8::1]:1", true},
      {"https://[2001:db8::1]:2", "[2001:db8::1]:1", false},
  };
  for (const auto& row : cases) {
    INFO(Text(row.server), " with ", Text(row.no_proxy));
    const StringMap environment{{"HTTPS_PROXY", "http://p"}, {"no_proxy", row.no_proxy}};
    CHECK(choose_proxy(parse_url(row.server).value_or(Url()), "", environment) ==
          (row.direct ? "" : "http://p"));
  }
}

TEST_CASE("the proxy comes from proxy-url, or else from the variable for the scheme") {
  const Url secure{"https", "a.test"};
  CHECK(choose_proxy(secure, "", {{"HTTPS_PROXY", "up:1"}, {"https_proxy", "low"}}) ==
        "http://up:1");
  CHECK(choose_proxy(secure, "", {{"HTTPS_PROXY", ""}, {"https_proxy", "low"}}) == "http://low");
  CHECK(choose_proxy(secure, "", {{"HTTP_PROXY", "p"}, {"ALL_PROXY", "p"}}).empty());
  CHECK(choose_proxy({"http", "a.test"}, "", {{"HTTP_PROXY", "p"}}) == "http://p");
  CHECK(choose_proxy({"https", "localhost"}, "socks5://p:1", {{"NO_PROXY", "*"}}) ==
        "socks5h://p:1");
}

TEST_CASE("each API call gets the right HTTP method and path") {
  const auto line = [](const Result<Request>& request) {
    return request ? request->method + " " + request->path : request.error().cause;
  };
  const ObjectRef web{k_deployments, "shop", "web"};
  CHECK(line(get_request(web)) == "GET /apis/apps/v1/namespaces/shop/deployments/web");
  CHECK(line(get_request({k_namespaces, "x", "a:b?c"})) == "GET /api/v1/namespaces/a%3Ab%3Fc");
  CHECK(line(write_request({.ref = web})) == "POST /apis/apps/v1/namespaces/shop/deployments");
  CHECK(line(write_request({.ref = web, .subresource = "token"})).ends_with("/web/token"));
  CHECK(line(write_request({.verb = Verb::update, .ref = web, .subresource = "status"})) ==
        "PUT /apis/apps/v1/namespaces/shop/deployments/web/status");
  CHECK(line(list_request({.type = k_secret_type, .label_selector = "a=b"}, "x/y")) ==
        "GET /api/v1/secrets?labelSelector=a%3Db&limit=500&continue=x%2Fy");
  const Query cached{.type = k_secret_type, .allows_watch_cache = true};
  CHECK(line(list_request(cached, "")) == "GET /api/v1/secrets?limit=500&resourceVersion=0");
  CHECK(line(list_request(cached, "x")) == "GET /api/v1/secrets?limit=500&continue=x");
  CHECK(line(list_request({.type = k_secret_type, .name = "a,b", .field_selector = "t"}, "")) ==
        "GET /api/v1/secrets?fieldSelector=t%2Cmetadata.name%3Da%5C%2Cb&limit=500");
  CHECK(line(write_request({.verb = Verb::remove, .ref = web})) ==
        "a removal needs the UID of the object");
  CHECK(line(fetch_request("/a/../b")) == "\"/a/../b\" is not a valid path");
  CHECK_FALSE(fetch_request("readyz"));
}

TEST_CASE("no request is built for a name that would change the URL's path") {
  for (const Text bad : {"", ".", "..", "a/b", "%2e"}) {
    INFO(bad);
    for (const ObjectRef& ref :
         {ObjectRef{k_secret_type, "a", bad}, ObjectRef{k_secret_type, bad, "a"}}) {
      CHECK_FALSE(get_request(ref));
      for (const Verb verb : {Verb::update, Verb::patch, Verb::remove}) {
        CHECK_FALSE(write_request({.verb = verb, .ref = ref, .if_uid = "1"}));
      }
    }
    CHECK_FALSE(write_request({.ref = {k_secret_type, bad, "a"}}));
  }
}

TEST_CASE("a failed reply becomes an error") {
  const struct {
    int code;
    const char* body;
    const char* reason;
    const char* cause;
  } cases[] = {
      {404, R"({"kind":"Status","reason":"NotFound","message":"no a.","details":{"name":"a"}})",
       "NotFound", "no a"},
      {404, R"({"kind":"Status","reason":"NotFound","details":{}})", k_no_such_api,
       "S does not serve this API (404)"},
      {404, "404 page not found", k_no_such_api, "S does not serve this API (404)"},
      {401, "", "Unauthorized", "S refused the credentials (401 Unauthorized)"},
      {403, R"({"kind":"Status","reason":"Forbidden","message":"m",
                "details":{"causes":[{"reason":"NamespaceTerminating"}]}})",
       k_namespace_terminating, "m"},
      {409, R"({"kind":"Status","reason":"Conflict","message":7})", "Conflict", "S answered 409"},
      {429, "slow\x1b down\n", "TooManyRequests", "S answered 429: slow  down"},
      {502, "<html>Bad Gateway</html>", "", "S answered 502"},
  };
  for (const auto& row : cases) {
    const Error error = error_of_reply(row.code, row.body, "S");
    CHECK(error.status == row.code);
    CHECK(error.reason == row.reason);
    CHECK(error.cause == row.cause);
  }
}

TEST_CASE("a Warning header may hold several texts") {
  CHECK(join(parse_warnings(R"(299 - "a \"b\", c" "date", 199 - "no", 299 - "d", 299 - "cut)"),
             "|") == "a \"b\", c|d");
}

TEST_CASE("a write's reply decodes to no object only if the object is gone") {
  const Text deleting = R"("deletionTimestamp":"2030-01-01T00:00:00Z")";
  const struct {
    Verb verb;
    const ResourceType& type;
    Text body;
    bool gone;
  } cases[] = {
      {Verb::remove, k_secret_type, R"({"kind":"Status","status":"Success"})", true},
      {Verb::remove, k_secret_type, R"({"metadata":{}})", true},
      {Verb::remove, k_secret_type, R"({"metadata":{"finalizers":["a"],)" + deleting + "}}", false},
      {Verb::remove, k_secret_type, R"({"metadata":{"deletionGracePeriodSeconds":30}})", false},
      {Verb::remove, k_namespaces, R"({"metadata":{},"spec":{"finalizers":["kubernetes"]}})",
       false},
      {Verb::update, k_namespaces, R"({"spec":{},"metadata":{)" + deleting + "}}", true},
      {Verb::patch, k_secret_type, R"({"metadata":{)" + deleting + "}}", true},
      {Verb::patch, k_secret_type, R"({"metadata":{}})", false},
  };
  for (const auto& row : cases) {
    INFO(row.body);
    CHECK(decode_written(row.body, row.verb, row.type, "S").value().has_value() == !row.gone);
  }
}

TEST_CASE("a successful reply with a malformed body is an error, never an empty result") {
  for (const Text body : {"", "<html>", "null", "[]", "{}", R"({"items":3})", R"({"items":[3]})"}) {
    INFO(body);
    CHECK_FALSE(decode_page(body, k_secret_type, "S"));
    CHECK_FALSE(decode_object(body, k_secret_type, "S"));
    CHECK_FALSE(decode_event(body, k_secret_type, "S"));
    CHECK_FALSE(decode_written(body, Verb::remove, k_secret_type, "S"));
    CHECK_FALSE(decode_review(body, "S"));
    CHECK_FALSE(decode_groups(parse_json(body).value_or(Json())));
    CHECK_FALSE(decode_resources(body, "v1"));
  }
  CHECK(decode_page(R"({"items":null})", k_secret_type, "S").value().items.empty());
}

TEST_CASE("a write's reply and its watch event decode alike, unless field sets are kept") {
  const Text body =
      R"({"kind":"Secret","metadata":{"name":"a","managedFields":[{"manager":"m","time":"t"}]}})";
  const Text line = R"({"type":"ADDED","object":)" + body + "}";
  for (const bool keeps : {false, true}) {
    const auto written = decode_written(body + "\n", Verb::create, k_secret_type, "S");
    const Object heard = decode_event(line, k_secret_type, "S", keeps).value().object;
    CHECK(heard.managers() == std::vector<Text>{"m"});
    CHECK((heard.json() == written.value().value_or(Object()).json()) == !keeps);
  }
  const Text longer = R"({"type":"ADDED","object":)" + body + R"(,"more":{}})";
  CHECK(decode_event(longer, k_secret_type, "S").value().object.name() == "a");
}

TEST_CASE("a stream is split into the same lines however its chunks are divided") {
  const Text text = "one\n\ntwo two\n\r\nthree\nrest";
  for (std::size_t first = 0; first <= text.size(); ++first) {
    for (std::size_t second = first; second <= text.size(); ++second) {
      LineSplitter splitter;
      Text lines;
      for (const Text& piece :
           {text.substr(0, first), text.substr(first, second - first), text.substr(second)}) {
        for (const Text& line : splitter.feed(piece)) {
          lines += line + "|";
        }
      }
      CHECK(lines == "one|two two|three|");
      CHECK(splitter.unfinished_size() == 4);
    }
  }
}

TEST_CASE("aggregated discovery reports a stale group as failed, and prefers the first version") {
  const auto versions = decode_groups(*parse_json(R"({"kind":"APIGroupDiscoveryList","items":[
    {"metadata":{"name":"g"},"versions":[
      {"version":"v2","resources":[
        {"resource":"as","responseKind":{"kind":"A"},"scope":"Namespaced","verbs":["get"]},
        {"resource":"parents"}]},
      {"version":"v1","resources":[{"resource":"as","responseKind":{"kind":"A"}},
                                   {"resource":"bs","responseKind":{"kind":"B"}}]}]},
    {"metadata":{"name":"down"},"versions":[{"version":"v1","freshness":"Stale"}]}]})"));
  const Discovery found = summarize(versions.value_or(std::vector<GroupVersion>()));
  REQUIRE(found.resources.size() == 3);
  CHECK(found.resources[0].type == ResourceType{"g/v2", "A", "as", true});
  CHECK(join(found.resources[0].verbs, ",") == "get");
  CHECK(found.resources[0].preferred);
  CHECK_FALSE(found.resources[1].preferred);
  CHECK(found.resources[2].preferred);
  CHECK(join(found.failed, ",") == "down/v1");
}

TEST_CASE("a credential plugin's output is validated, and is never quoted in an error") {
  const auto decode = [](const Text& status, const Text& version = "v1") {
    return decode_exec_credential(
        R"({"kind":"ExecCredential","apiVersion":"v1","status":{)" + status + "}}", version);
  };
  const auto good = decode(R"("token":"t","clientCertificateData":"c","clientKeyData":"k",
                              "expirationTimestamp":"2030-01-01T00:00:00Z")");
  REQUIRE(good);
  CHECK(good->credential == Credential{Sensitive("Bearer t"), "c", Sensitive("k")});
  CHECK(good->expires == parse_time("2030-01-01T00:00:00Z"));
  CHECK_FALSE(decode(R"("token":"t")", "v1beta1"));
  for (const Text bad : {"", "hush", R"("clientKeyData":"hush")", R"("token":"hush\r\nA: b")",
                         R"("token":"hush","expirationTimestamp":"soon")"}) {
    const auto result = decode(bad);
    REQUIRE_FALSE(result);
    CHECK(result.error().cause.find("hush") == Text::npos);
  }
}

}  // namespace
}  // namespace kubeio::remote
