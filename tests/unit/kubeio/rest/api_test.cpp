#include <doctest/doctest.h>
#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/rest/remote_api.hpp"
#include "tests/unit/kubeio/http/scripted_server.hpp"

namespace kubeio::remote {
namespace {

using namespace std::chrono_literals;
using Text = std::string;
using Found = std::optional<Object>;

const ResourceType k_secrets{"v1", "Secret", "secrets", true};
const ObjectRef k_web{k_secrets, "shop", "web"};

Text object(const Text& name, const Text& version = "1") {
  return fmt::format(R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}}}})", name, version);
}

Text page(const Text& items, const Text& version = "1", const Text& next = "") {
  return http(
      200, fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
                       version, next, items));
}

Text event(const Text& type, const Text& body) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, body);
}

Text not_found(const Text& name) {
  return http(404, R"({"kind":"Status","reason":"NotFound","details":{"name":")" + name + "\"}}");
}

Text names(const std::vector<Object>& objects) {
  Text text;
  for (const Object& item : objects) {
    text += item.name();
  }
  return text;
}

struct ApiFixture : ScriptedServer {
  Result<Found> get() {
    return await<Found>(loop, [&](auto reply) { return api->get(k_web, reply); });
  }

  void list_and_watch(const Query& query = {k_secrets}) {
    watch_handle = api->list_and_watch(
        query,
        {.on_list = [this](const auto& all) { seen.push_back("[" + names(all) + "]"); },
         .on_change = [this](const Object& changed,
                             bool gone) { seen.push_back((gone ? "-" : "+") + changed.name()); },
         .on_error = [this](const Error& error) { seen.push_back(error.reason); }});
  }

  Text first_seen(std::size_t count) {
    run_until([&] { return seen.size() >= count; });
    return join(seen, " ");
  }

  Connector open = remote_connector(loop, {.user_agent = "test"});
  std::unique_ptr<Api> api = open(connection);
  std::vector<Text> seen;
  CancelHandle watch_handle;
};

TEST_CASE_FIXTURE(ApiFixture, "get tells an absent object from an absent API") {
  script = {http(200, object("web")), not_found("web"), not_found("shop"), http(404, "no page")};
  CHECK(get().value().value_or(Object()).text("kind") == "Secret");
  CHECK_FALSE(get().value());
  CHECK_FALSE(get().value());
  const auto result = get();
  REQUIRE_FALSE(result);
  CHECK(result.error().reason == k_no_such_api);
  CHECK(result.error().object == "Secret shop/web");
}

TEST_CASE_FIXTURE(ApiFixture,
                  "a list continues past empty pages, and restarts if its continue token expires") {
  script = {page(object("stale"), "1", "t1"), http(410, ""), page(object("a"), "2", "t2"),
            page("", "2", "t3"),
            page(R"({"kind":"PartialObjectMetadata","metadata":{"name":"b"}})")};
  const auto all = await<std::vector<Object>>(loop, [&](auto reply) {
    return api->list({.type = k_secrets, .metadata_only = true}, reply);
  });
  REQUIRE(names(all.value()) == "ab");
  CHECK(all->back().text("apiVersion") + " " + all->back().text("kind") == "v1 Secret");
  CHECK(holds(requests.at(0), "as=PartialObjectMetadataList"));
  CHECK_FALSE(holds(requests.at(2), "continue"));
  CHECK(holds(requests.at(4), "continue=t3"));
}

TEST_CASE_FIXTURE(ApiFixture, "a deletion sends its preconditions") {
  script = {http(200, R"({"kind":"Status","status":"Success"})")};
  const Write removal{
      .verb = Verb::remove, .ref = k_web, .if_uid = "u", .if_resource_version = "7"};
  CHECK_FALSE(await<Found>(loop, [&](auto reply) { return api->write(removal, reply); }).value());
  CHECK(requests.at(0).starts_with("DELETE /api/v1/namespaces/shop/secrets/web "));
  CHECK(holds(requests.at(0), R"("preconditions":{"resourceVersion":"7","uid":"u"})"));
  CHECK(holds(requests.at(0), R"("propagationPolicy":"Background")"));
}

TEST_CASE_FIXTURE(ApiFixture, "an access review returns whether the server allows the request") {
  script = {http(201, R"({"status":{"allowed":true}})"), http(201, R"({"status":{}})")};
  for (const bool allowed : {true, false}) {
    CHECK(await<bool>(loop, [&](auto reply) {
            return api->review({"get", k_web}, reply);
          }).value() == allowed);
  }
  CHECK(holds(requests.at(0), R"("name":"web","namespace":"shop","resource":"secrets")"));
}

TEST_CASE_FIXTURE(ApiFixture,
                  "legacy discovery returns the versions it could read, and lists the others") {
  // /api and /apis are requested concurrently, so `push` gives both the same response: one group
  // with two versions.
  std::optional<Result<Discovery>> result;
  const CancelHandle call = api->discover([&](auto found) { result = std::move(found); });
  run_until([&] { return requests.size() == 2; });
  const Text resources = http(200, R"({"kind":"APIResourceList","resources":[
    {"name":"as","kind":"A","namespaced":true},{"name":"as/status","kind":"A"}]})");
  script = {resources, resources, resources, http(503, "")};
  push(http(200, R"({"kind":"APIGroupList","groups":[{"preferredVersion":{"groupVersion":"g/v2"},
    "versions":[{"groupVersion":"g/v1"},{"groupVersion":"g/v2"}]}]})"));
  run_until([&] { return result.has_value(); });
  const Discovery found = result.value_or(Discovery()).value();
  REQUIRE(found.resources.size() == 3);
  CHECK(found.resources[0].type == ResourceType{"g/v2", "A", "as", true});
  CHECK(found.resources[0].preferred);
  CHECK(found.failed.size() == 1);
}

TEST_CASE_FIXTURE(ApiFixture, "discovery sends the last ETag, and reuses its result after a 304") {
  const auto listing = [](const Text& plural) {
    return http(200,
                R"({"kind":"APIGroupDiscoveryList","items":[{"versions":[{"version":"v1",
                    "resources":[{"responseKind":{"kind":"K"},"resource":")" +
                    plural + "\"}]}]}]}",
                "ETag: \"" + plural + "\"\r\n");
  };
  const auto discover = [&](const Text& answer) {
    script = {answer, answer};
    const auto found = await<Discovery>(loop, [&](auto reply) { return api->discover(reply); });
    return found ? found->resources.at(0).type.plural : "failed";
  };
  CHECK(discover(listing("olds")) == "olds");
  CHECK_FALSE(holds(requests.back(), "If-None-Match"));
  CHECK(discover(http(304, "")) == "olds");
  CHECK(holds(requests.back(), "If-None-Match: \"olds\""));
  CHECK(discover(listing("news")) == "news");
  CHECK(discover(http(304, "")) == "news");
  CHECK(holds(requests.back(), "If-None-Match: \"news\""));
}

TEST_CASE_FIXTURE(ApiFixture, "discovery fails if /api or /apis cannot be read") {
  script = {http(403, "")};
  CHECK_FALSE(await<Discovery>(loop, [&](auto reply) { return api->discover(reply); }));
}

TEST_CASE_FIXTURE(ApiFixture,
                  "a closed watch resumes from the last resourceVersion, and reports no error") {
  script = {
      page(object("a"), "5"),
      stream(event("ADDED", object("b", "6")) + event("BOOKMARK", object("", "9")) + "{\"cut"),
      stream(event("DELETED", object("a", "10")))};
  list_and_watch();
  CHECK(first_seen(2) == "[a] +b");
  hang_up();
  CHECK(first_seen(3) == "[a] +b -a");
  CHECK(holds(requests.at(1), "watch=true&allowWatchBookmarks=true&"));
  CHECK(holds(requests.at(1), "resourceVersion=5 "));
  CHECK(holds(requests.at(2), "resourceVersion=9 "));
}

TEST_CASE_FIXTURE(ApiFixture, "an expired or too large resourceVersion causes a new list") {
  const Text too_large = R"({"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})";
  script = {page(object("a")), http(410, ""),
            page(object("b")), stream(event("ERROR", R"({"code":410})")),
            page(object("c")), stream(event("ERROR", too_large)),
            page(object("d"))};
  list_and_watch();
  CHECK(first_seen(4) == "[a] [b] [c] [d]");
}

TEST_CASE_FIXTURE(ApiFixture, "a failed list or watch is reported, and is followed by a new list") {
  script = {http(503, ""),
            page(object("a")),
            http(401, ""),
            page(object("a")),
            stream("junk\n"),
            page(object("b")),
            stream(event("ADDED", object("c", "2")))};
  list_and_watch();
  CHECK(first_seen(7) == "ServiceUnavailable [a] Unauthorized [a]  [b] +c");
  stop_listening();
  hang_up();
  CHECK(first_seen(8).ends_with(k_unreachable));
}

TEST_CASE_FIXTURE(ApiFixture,
                  "a forbidden watch is replaced by polling, which reports only changes") {
  script = {page(object("a")), http(403, ""), page(object("b", "2")), page(object("b", "2")),
            page("")};
  list_and_watch();
  CHECK(first_seen(3) == "[a] [b] []");
  CHECK(requests.size() == 5);
}

TEST_CASE_FIXTURE(ApiFixture, "permission to get is enough to track changes to one object") {
  script = {http(403, ""), not_found("web"), http(200, object("web")), http(403, ""),
            http(403, "")};
  list_and_watch({k_secrets, "shop", "web"});
  CHECK(first_seen(3) == "[] [web] Forbidden");
  CHECK(requests.at(2).starts_with("GET /api/v1/namespaces/shop/secrets/web "));
}

TEST_CASE_FIXTURE(ApiFixture,
                  "a watch handler may cancel the watch and destroy its Api in any callback") {
  const Text two = event("ADDED", object("a", "2")) + event("ADDED", object("b", "3"));
  for (const int last : {1, 2, 3, 4}) {
    script = {page(""), stream(two + "junk\n")};
    api = open(connection);
    int calls = 0;
    const auto count = [&](const auto&...) {
      if (++calls == last) {
        watch_handle.reset();
        api.reset();
      }
    };
    watch_handle = api->list_and_watch({k_secrets}, {count, count, count});
    run_until([&] { return !api && open_connections() == 0; });
    run_for(5ms);
    CHECK(calls == last);
  }
}

TEST_CASE_FIXTURE(ApiFixture, "a reply's callback may destroy another Api that has replies ready") {
  script.assign(2, http(200, ""));
  auto other = open(connection);
  int replies = 0;
  std::vector<CancelHandle> calls;
  for (Api* each : {api.get(), other.get()}) {
    calls.push_back(each->fetch("/x", [&](const auto&) {
      calls.clear();
      api.reset();
      other.reset();
      ++replies;
    }));
  }
  run_until([&] { return replies > 0; });
  run_for(20ms);
  CHECK(replies == 1);
}

TEST_CASE_FIXTURE(ApiFixture, "an invalid call is not sent, and returns before its callback runs") {
  int replies = 0;
  const auto reply = [&](const Result<Found>& result) { replies += result ? 10 : 1; };
  const CancelHandle kept = api->get({k_secrets, "", "web"}, reply);
  api->get({k_secrets, "", "web"}, reply).reset();
  CHECK(replies == 0);
  run_for(5ms);
  CHECK(replies == 1);
  CHECK(requests.empty());
}

}  // namespace
}  // namespace kubeio::remote
